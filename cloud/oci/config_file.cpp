#include "cloud/oci/config_file.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "support/ini.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

constexpr size_t kMaxBytes = size_t{1} << 20U;

using Values = std::map<std::string, std::string>;

void fill_in(Values& values, const std::string& key, const std::string& value) {
  if (values[key].empty()) values[key] = value;
}

void fill_in_from(Values& values, const Result<std::string>& text) {
  for (const IniEntry& entry : parse_ini(text.value_or(""))) {
    if (entry.section == "DEFAULT") fill_in(values, entry.key == "passphrase" ? "pass_phrase" : entry.key, entry.value);
  }
}

Result<Profile> profile_from(Values& values, const std::string& home) {
  const auto path_in = [&](const char* key) {
    return values[key].starts_with("~/") ? home + values[key].substr(1) : values[key];
  };
  const bool has_session = values["user"].empty() && !values["security_token_file"].empty();
  for (const char* key : {"tenancy", "user", "fingerprint", "key_file", "region"}) {
    const std::string_view name = key;
    const std::string& value = values[key];
    if (value.empty() && (!has_session || name == "key_file" || name == "region"))
      return invalid("{} is not set; add it under [DEFAULT]", key);
    if (name != "key_file" &&
        !std::ranges::all_of(value, [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '\''; })) {
      return invalid("{} is {}; write it without quotes, spaces or a trailing comment", key, quote(value));
    }
  }
  const Result<RsaKey> key = read_file(path_in("key_file"), kMaxBytes).and_then([&](const std::string& pem) {
    return RsaKey::parse(pem, values["pass_phrase"]);
  });
  if (!key) return failure_of(key, "key_file");
  return Profile{{fmt::format("{}/{}/{}", values["tenancy"], values["user"], values["fingerprint"]), *key},
                 values["region"],
                 has_session ? path_in("security_token_file") : ""};
}

}  // namespace

Result<Profile> load_profile(const std::string& home, const Environment& environment) {
  std::string path = home + "/.oci/config";
  if (std::error_code ignored; !std::filesystem::exists(path, ignored) && !environment("OCI_CONFIG_FILE").empty())
    path = environment("OCI_CONFIG_FILE");
  const Result<std::string> text = read_file(path, kMaxBytes);
  Values values;
  fill_in_from(values, text);
  fill_in_from(values, read_file(home + "/.oraclebmc/config", kMaxBytes));
  for (const auto& [key, variable] :
       {std::pair("region", "OCI_REGION"), std::pair("region", "TF_VAR_region"),
        std::pair("tenancy", "TF_VAR_tenancy_ocid"), std::pair("user", "TF_VAR_user_ocid"),
        std::pair("fingerprint", "TF_VAR_fingerprint"), std::pair("key_file", "TF_VAR_private_key_path")}) {
    fill_in(values, key, environment(variable));
  }
  Result<Profile> profile = profile_from(values, home);
  if (profile) return profile;
  if (!text) {
    return invalid("OCI config: {}; mount it, or set OCI_USE_INSTANCE_PRINCIPAL or OCI_USE_WORKLOAD_IDENTITY to true",
                   text.error().message);
  }
  return failure_of(profile, "OCI config " + quote(path));
}

}  // namespace plimsoll::oci
