#include "cmd/answers.h"
#include "controller/compare/comparison.h"
#include "inspect/comparison_answer.h"
#include "net/curl_transport.h"
#include "net/fetch.h"
#include "net/url.h"
#include "support/text.h"

namespace plimsoll {
namespace {

Result<net::Url> findings_url(const std::string& given) {
  if (given.empty())
    return invalid("compare needs --from=URL, the dry run's --address, as in --from=http://127.0.0.1:8085");
  Result<net::Url> url = net::Url::parse(given.find("://") == std::string::npos ? "http://" + given : given);
  if (!url) return failure_of(url, "--from");
  for (const std::string_view ending : {std::string_view("/"), std::string_view("/metrics"), kComparisonPath}) {
    if (url->path.ends_with(ending)) url->path.resize(url->path.size() - ending.size());
  }
  url->path += kComparisonPath;
  return url;
}

Task<> fetch_and_stop(net::EventLoop& loop, net::Transport& transport, net::Request request,
                      Result<net::Response>& reply) {
  reply = co_await net::fetch(loop, transport, std::move(request));
  loop.stop();
}

Result<Json> fetch_findings(const net::Url& url, const QuestionOptions& options) {
  const std::unique_ptr<net::EventLoop> loop = net::EventLoop::make();
  const std::unique_ptr<net::Transport> transport = net::make_curl_transport();
  const net::Request request{
      .url = url.str(), .proxy = net::proxy_for(url, options.environment), .timeout = options.timeout};
  Result<net::Response> reply;
  Scope scope;
  scope.spawn(fetch_and_stop(*loop, *transport, request, reply));
  loop->run();
  if (!reply) return invalid("{}; check that the dry run is up, and that its port is forwarded", reply.error().message);
  if (!reply->ok()) {
    return invalid("it answered {}: {}; give the URL of a dry run's --address", reply->head.status,
                   quote(trim(reply->body)));
  }
  return comparison_answer(reply->body);
}

}  // namespace

Result<int> run_compare(const QuestionOptions& options) {
  const Result<net::Url> url = findings_url(options.dry_run_url);
  if (!url) return failure_of(url);
  const Result<Json> answer = fetch_findings(*url, options);
  if (!answer) return failure_of(answer, url->str());
  fmt::print("{}", options.format == OutputFormat::Json ? answer->dump() + "\n" : comparison_in_words(*answer));
  return 0;
}

}  // namespace plimsoll
