#include "kube/access.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "net/url.h"
#include "support/text.h"
#include "support/yaml.h"

namespace plimsoll::kube {
namespace {

namespace fs = std::filesystem;

Result<> check_token(std::string_view token) {
  const auto* const odd = std::ranges::find_if(token, [](char c) { return c <= ' ' || c > '~'; });
  if (odd == token.end()) return {};
  const bool is_space = std::string_view(" \t\r\n").find(*odd) != std::string_view::npos;
  return invalid("the token holds {}; give the token alone, on one line",
                 is_space ? "white space" : "a character that is not printable ASCII");
}

Result<> set_server(Access& access, std::string_view text, const Environment& environment) {
  auto url = net::Url::parse(text);
  if (!url) return failure_of(url);
  url->path = std::string(cut(url->path, '?').before);
  while (url->path.ends_with('/')) url->path.pop_back();
  access.server = url->str();
  access.proxy = net::proxy_for(*url, environment);
  return {};
}

struct ConfigFile {
  Json content;
  fs::path directory;
};

std::vector<std::string> contexts_in(const std::vector<ConfigFile>& files) {
  std::set<std::string> names;
  for (const ConfigFile& file : files) {
    for (const Json& item : file.content["contexts"].items()) names.insert(item["name"].str());
  }
  return {names.begin(), names.end()};
}

// Reads one context's cluster and user. It reports the first fault.
class KubeconfigReader {
 public:
  explicit KubeconfigReader(const std::vector<ConfigFile>& files) : files_(files) {}

  Result<Access> read(const Environment& environment, const std::string& chosen) {
    if (const auto known = contexts_in(files_); !chosen.empty() && std::ranges::count(known, chosen) == 0) {
      return invalid("no context is named {}; the contexts are: {}", quote(chosen),
                     known.empty() ? "none" : shorten(join(known, ", "), 2000));
    }
    std::string current = chosen;
    for (const ConfigFile& file : files_) current = current.empty() ? text(file.content, "current-context") : current;
    if (current.empty()) refuse("current-context is not set; set it with `kubectl config use-context`");
    const Json& context = entry("context", current);
    access_.context = current;
    access_.ns = text(context, "namespace");
    const Json& cluster = entry("cluster", text(context, "cluster"));
    read_server(cluster, environment);
    const bool uses_tls = access_.server.starts_with("https:");
    if (uses_tls) read_trust(cluster);
    if (const std::string name = text(context, "user"); !name.empty()) {
      const Json& user = entry("user", name);
      // Over plain HTTP, credentials would travel in the clear.
      if (uses_tls) read_credentials(user, cluster);
      read_impersonation(user);
    }
    if (fault_) return Failure(*fault_);
    return access_;
  }

 private:
  void refuse(std::string message) {
    if (!fault_) fault_ = Error{ErrorKind::Invalid, std::move(message)};
  }

  template <typename T>
  void check(const Result<T>& result, std::string_view field) {
    if (!result) refuse(fmt::format("{}: {}", field, result.error().message));
  }

  std::string text(const Json& parent, std::string_view field) {
    const Json& value = parent[field];
    if (value.is_array() || value.is_object()) refuse(fmt::format("{} must be a string", field));
    if (const auto flag = value.boolean()) return *flag ? "true" : "false";
    return value.str();
  }

  bool flag(const Json& parent, std::string_view field) {
    const Json& value = parent[field];
    if (!value.is_null() && !value.boolean()) refuse(fmt::format("{} must be true or false, without quotes", field));
    return value.is_true();
  }

  std::string path(const Json& parent, std::string_view field) {
    const std::string value = text(parent, field);
    return value.empty() ? value : (directory_ / value).string();
  }

  const Json& entry(const std::string& kind, const std::string& name) {
    static const Json kNone;
    const Json* found = nullptr;
    for (auto file = files_.begin(); file != files_.end() && found == nullptr; ++file) {
      directory_ = file->directory;
      for (const Json& item : file->content[kind + "s"].items()) {
        if (text(item, "name") != name) continue;
        if (found != nullptr) refuse(fmt::format("{} {} is defined twice; remove one", kind, quote(name)));
        found = &item[kind];
      }
    }
    if (found == nullptr) refuse(fmt::format("no {0} is named {1}; add it to the list \"{0}s\"", kind, quote(name)));
    return found != nullptr ? *found : kNone;
  }

  // Reads FIELD or FIELD-data, and sets `file` if it was the former.
  std::string pem(const Json& parent, const std::string& field, std::string& file) {
    file = path(parent, field);
    const std::string data = text(parent, field + "-data");
    if (file.empty() && data.empty()) return {};
    if (!file.empty() && !data.empty()) refuse(fmt::format("{0} and {0}-data are both set; remove one", field));
    const Result<std::string> content =
        file.empty() ? base64_decode(data).value_or("") : read_file(file, kMaxCredentialBytes);
    check(content, field);
    if (content && content->find("-----BEGIN ") == std::string::npos) {
      refuse(file.empty() ? fmt::format("{}-data must be PEM text encoded in base64", field)
                          : fmt::format("{}: {} must hold PEM text", field, quote(file)));
    }
    return content.value_or("");
  }

  void read_server(const Json& cluster, const Environment& environment) {
    std::string server = text(cluster, "server");
    if (!server.empty() && server.find("://") == std::string::npos) server.insert(0, "https://");
    check(set_server(access_, server, environment), "server");
    const std::string proxy = text(cluster, "proxy-url");
    if (proxy.empty()) return;
    std::string_view socks_address = proxy;
    if (remove_prefix(socks_address, "socks5://")) {
      access_.proxy = fmt::format("socks5h://{}", socks_address);  // The proxy resolves names, as with kubectl.
    } else if (net::Url::parse(proxy)) {
      access_.proxy = proxy;
    } else {
      refuse("proxy-url must be a URL that starts with http://, https:// or socks5://");
    }
  }

  void read_trust(const Json& cluster) {
    access_.tls.authority = pem(cluster, "certificate-authority", access_.authority_file);
    access_.tls.server_name = text(cluster, "tls-server-name");
    access_.tls.insecure = flag(cluster, "insecure-skip-tls-verify");
    if (access_.tls.insecure && !access_.tls.authority.empty()) {
      refuse("insecure-skip-tls-verify and a certificate authority are both set; remove one");
    }
  }

  void read_credentials(const Json& user, const Json& cluster) {
    access_.tls.certificate = pem(user, "client-certificate", access_.certificate_file);
    access_.tls.key = pem(user, "client-key", access_.key_file);
    if (!access_.tls.certificate.empty() && access_.tls.key.empty()) {
      refuse("the client certificate has no key; set client-key or client-key-data");
    }
    read_token_fields(user);
    const std::string username = text(user, "username");
    if (!username.empty()) {
      if (!access_.token.empty()) refuse("a token and a username are both set; remove one");
      access_.headers.emplace_back("Authorization", "Basic " + base64_encode(username + ":" + text(user, "password")));
    }
    if (!user["auth-provider"].is_null()) refuse("auth-provider is not supported; use an exec plugin or a token");
    if (user["exec"].is_object() && access_.token.empty() && username.empty() && access_.tls.certificate.empty()) {
      read_plugin(user["exec"], cluster);
    }
  }

  void read_token_fields(const Json& user) {
    access_.token = std::string(trim(text(user, "token")));
    check(check_token(access_.token), "token");
    access_.token_file = path(user, "tokenFile");
    if (access_.token_file.empty()) return;
    const auto from_file = read_token(access_.token_file);
    if (access_.token.empty()) check(from_file, "tokenFile");
    access_.token = from_file.value_or(access_.token);
  }

  void read_plugin(const Json& exec, const Json& cluster) {
    ExecPlugin& plugin = access_.plugin.emplace();
    plugin.api_version = text(exec, "apiVersion");
    const bool is_v1 = plugin.api_version == "client.authentication.k8s.io/v1";
    if (!is_v1 && plugin.api_version != "client.authentication.k8s.io/v1beta1") {
      refuse(fmt::format("exec.apiVersion is {}; use client.authentication.k8s.io/v1", quote(plugin.api_version)));
    }
    const std::string mode = text(exec, "interactiveMode");
    if (mode != "Never" && mode != "IfAvailable" && (is_v1 || !mode.empty())) {
      refuse(fmt::format("exec.interactiveMode is {}; a daemon has no terminal, so set it to Never", quote(mode)));
    }
    plugin.command = text(exec, "command");
    if (plugin.command.empty()) refuse("exec.command is not set; name the program that prints the credential");
    if (plugin.command.find('/') != std::string::npos) plugin.command = path(exec, "command");
    for (const Json& argument : exec["args"].items()) {
      plugin.arguments.push_back(argument.is_string() ? argument.str() : argument.dump());
    }
    for (const Json& variable : exec["env"].items()) {
      plugin.variables.emplace_back(text(variable, "name"), text(variable, "value"));
    }
    if (flag(exec, "provideClusterInfo")) plugin.cluster = describe_cluster(cluster);
  }

  Json describe_cluster(const Json& cluster) const {
    Json info = Json::object();
    for (const char* field : {"server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
      if (!cluster[field].is_null()) info.edit(field) = cluster[field];
    }
    if (!access_.tls.authority.empty()) info.edit("certificate-authority-data") = base64_encode(access_.tls.authority);
    for (const Json& extension : cluster["extensions"].items()) {
      if (extension["name"].text() == "client.authentication.k8s.io/exec") info.edit("config") = extension["extension"];
    }
    return info;
  }

  void read_impersonation(const Json& user) {
    const auto add = [&](const std::string& name, const std::string& value) {
      if (escape_controls(value) != value)
        refuse(fmt::format("{} to impersonate holds a control character", quote(value)));
      if (!value.empty()) access_.headers.emplace_back("Impersonate-" + name, value);
    };
    add("User", text(user, "as"));
    add("Uid", text(user, "as-uid"));
    for (const Json& group : user["as-groups"].items()) add("Group", group.str());
    for (const auto& [key, values] : user["as-user-extra"].members()) {
      for (const Json& value : values.items()) add("Extra-" + url_escape(key), value.str());
    }
  }

  const std::vector<ConfigFile>& files_;
  fs::path directory_;  // Of the file that defines the entry being read.
  Access access_;
  std::optional<Error> fault_;
};

Result<Access> load_files(const std::vector<std::string>& paths, const Environment& environment,
                          const std::string& context) {
  std::vector<ConfigFile> files;
  for (const std::string& path : paths) {
    Result<Json> content = read_file(path, kMaxYamlBytes).and_then(parse_yaml);
    if (content && !content->is_object() && !content->is_null())
      content = invalid("expected YAML with clusters, users and contexts");
    if (!content) return failure_of(content, "kubeconfig " + quote(path));
    files.push_back({std::move(*content), fs::absolute(path).parent_path()});
  }
  Result<Access> access = KubeconfigReader(files).read(environment, context);
  if (!access) return failure_of(access, "kubeconfig " + quote(join(paths, ":")));
  return access;
}

}  // namespace

Result<std::string> read_token(const std::string& path) {
  const auto content = read_file(path, kMaxCredentialBytes);
  if (!content) return failure_of(content);
  std::string_view token = *content;
  remove_prefix(token, "\xEF\xBB\xBF");
  token = trim(token);
  if (token.empty()) return invalid("{} is empty; it must hold a token", quote(path));
  if (const auto checked = check_token(token); !checked) return failure_of(checked, quote(path));
  return std::string(token);
}

Result<Access> load_kubeconfig(const std::string& path, const Environment& environment, const std::string& context) {
  return load_files({path}, environment, context);
}

Result<Access> load_kubeconfig_list(const std::string& colon_separated, const Environment& environment,
                                    const std::string& context) {
  std::vector<std::string> paths;
  for (const std::string_view path : split(colon_separated, ':')) {
    if (std::error_code ignored; fs::exists(path, ignored)) paths.emplace_back(path);
  }
  if (paths.empty()) {
    return invalid("KUBECONFIG is {}, and no such file exists; correct it, or unset it in a pod",
                   quote(colon_separated));
  }
  return load_files(paths, environment, context);
}

std::vector<std::string> list_contexts(const std::string& colon_separated) {
  std::vector<ConfigFile> files;
  for (const std::string_view path : split(colon_separated, ':'))
    files.push_back({read_file(std::string(path), kMaxYamlBytes).and_then(parse_yaml).value_or(Json())});
  return contexts_in(files);
}

std::string service_account_directory(const Environment& environment) {
  const std::string directory = environment("PLIMSOLL_SERVICE_ACCOUNT_DIR");
  return directory.empty() ? "/var/run/secrets/kubernetes.io/serviceaccount" : directory;
}

Result<Access> load_in_cluster(const Environment& environment) {
  const net::Url server{"https", environment("KUBERNETES_SERVICE_HOST"), environment("KUBERNETES_SERVICE_PORT")};
  if (server.host.empty() || server.port.empty()) {
    return invalid(
        "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set; outside a pod, give --kubeconfig "
        "(and --cloud-config for a separate management cluster)");
  }
  Access access;
  if (const auto set = set_server(access, server.str(), environment); !set) {
    return failure_of(set, "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT");
  }
  const std::string directory = service_account_directory(environment);
  access.token_file = directory + "/token";
  access.authority_file = directory + "/ca.crt";
  const auto token = read_token(access.token_file);
  if (!token) return failure_of(token, "the service account's token must be mounted");
  const auto authority = read_file(access.authority_file, kMaxCredentialBytes);
  if (!authority) return failure_of(authority, "the cluster's certificate authority must be mounted");
  access.ns = trim(read_file(directory + "/namespace", kMaxCredentialBytes).value_or(""));
  access.token = *token;
  access.tls.authority = *authority;
  return access;
}

}  // namespace plimsoll::kube
