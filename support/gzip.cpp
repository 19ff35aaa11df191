#include "support/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

namespace plimsoll {
namespace {

constexpr int kGzipWindow = MAX_WBITS + 16;

z_stream stream_over(std::string_view input) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  return stream;
}

// Returns the library's last word.
int pump(z_stream& stream, int (*step)(z_streamp, int), int flush, size_t limit, std::string& output) {
  std::array<char, 16384> buffer{};
  int status = Z_OK;
  while (status == Z_OK && output.size() <= limit) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    status = step(&stream, flush);
    output.append(buffer.data(), buffer.size() - stream.avail_out);
  }
  return status;
}

}  // namespace

std::string gzip(std::string_view text) {
  z_stream stream = stream_over(text);
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string bytes;
  pump(stream, deflate, Z_FINISH, SIZE_MAX, bytes);
  deflateEnd(&stream);
  return bytes;
}

Result<std::string> gunzip(std::string_view bytes, size_t limit) {
  z_stream stream = stream_over(bytes);
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  std::string text;
  const int status = pump(stream, inflate, Z_NO_FLUSH, limit, text);
  inflateEnd(&stream);
  if (text.size() > limit) return invalid("it unpacks to more than {} bytes", limit);
  if (status != Z_STREAM_END || stream.avail_in > 0) return invalid("it is not whole gzip data");
  return text;
}

}  // namespace plimsoll
