#include "kube/access.h"
#include "net/url.h"
#include "support/text.h"
#include "test/unit/testing.h"

namespace plimsoll::kube {
namespace {

Result<Access> load(const Scratch& scratch, std::string_view cluster, std::string_view user) {
  const std::string text = fmt::format(
      "current-context: c\ncontexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n"
      "clusters: [{{name: k, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
      cluster, user);
  return load_kubeconfig(scratch.write("config", text), variables());
}

TEST_CASE("a kubeconfig's paths are relative to it, and its token file beats its token") {
  const Scratch scratch;
  scratch.write("ca.pem", "-----BEGIN CERTIFICATE-----");
  scratch.write("token", "\xEF\xBB\xBF from-file\r\n");
  const Access access = load(scratch, "server: 'https://[::1]:6443/prefix/', certificate-authority: ca.pem",
                             "token: inline, tokenFile: token, as: me, as-user-extra: {a/b: [c]}")
                            .value();
  CHECK(access.server == "https://[::1]:6443/prefix");
  CHECK(access.tls.authority == "-----BEGIN CERTIFICATE-----");
  CHECK(access.token == "from-file");
  CHECK(access.headers == net::Headers{{"Impersonate-User", "me"}, {"Impersonate-Extra-a%2Fb", "c"}});
}

TEST_CASE("a context may be chosen, and brings its namespace") {
  const Scratch scratch;
  const std::string path = scratch.write("config", R"(current-context: a
contexts: [{name: b, context: {cluster: b, namespace: shop}}, {name: a, context: {cluster: a}}]
clusters: [{name: a, cluster: {server: a.test}}, {name: b, cluster: {server: b.test}}])");
  CHECK(load_kubeconfig(path, variables()).value().ns.empty());
  const Access chosen = load_kubeconfig(path, variables(), "b").value();
  CHECK(chosen.server == "https://b.test:443");
  CHECK(chosen.ns == "shop");
  CHECK_MENTIONS(error_of(load_kubeconfig(path, variables(), "c")), R"(named "c"; the contexts are: a, b)");
}

TEST_CASE("a malformed token is told its one fault") {
  const Scratch scratch;
  CHECK_MENTIONS(error_of(read_token(scratch.write("token", "a b"))), "holds white space;");
  CHECK_MENTIONS(error_of(read_token(scratch.write("token", "a\xC3\xA9"))), "holds a character that is not printable");
}

TEST_CASE("in a list of kubeconfigs the first definition wins, with its own folder") {
  const Scratch first;
  const Scratch second;
  first.write("token", "near");
  CHECK(load(second, "server: 'https://api.test'", "token: far"));
  const std::string list = fmt::format(
      "/absent:{}:{}/config", first.write("users", "users: [{name: u, user: {tokenFile: token}}]"), second.path());
  CHECK(load_kubeconfig_list(list, variables()).value().token == "near");
  CHECK_MENTIONS(error_of(load_kubeconfig_list("/absent", variables())), "no such file exists");
}

TEST_CASE("credentials are not sent over plain HTTP") {
  CHECK(load(Scratch(), "server: 'http://api.test'", "token: secret").value().token.empty());
}

TEST_CASE("a faulty kubeconfig is named, and its secrets are not") {
  const std::string pem = base64_encode("-----BEGIN secret");
  const std::string server = "server: 'https://api.test'";
  const struct {
    std::string cluster;
    std::string user;
    const char* complaint;
  } cases[] = {
      {"server: 'ftp://me:secret@api.test'", "", "is not a server's URL"},
      {"", "", "server:"},
      {server + ", insecure-skip-tls-verify: 'true'", "", "must be true or false"},
      {server + ", insecure-skip-tls-verify: true, certificate-authority-data: " + pem, "", "are both set"},
      {server + ", certificate-authority: absent.pem", "", "absent.pem"},
      {server + ", proxy-url: 'gopher://me:secret@proxy'", "", "proxy-url must be"},
      {server, "client-certificate-data: " + pem, "has no key"},
      {server, "client-key-data: 'secret!'", "must be PEM text encoded in base64"},
      {server, R"(token: "secret\nX-Injected: 1")", "on one line"},
      {server, "token: secret, username: me", "are both set"},
      {server, R"(token: "secret\q")", "invalid YAML at line 4"},
      {server, "auth-provider: {name: oidc}", "use an exec plugin"},
      {server, "exec: {apiVersion: client.authentication.k8s.io/v1, command: x}", "set it to Never"},
  };
  for (const auto& c : cases) {
    const std::string error = error_of(load(Scratch(), c.cluster, c.user));
    CHECK_MENTIONS(error, c.complaint);
    CHECK(error.find("secret") == std::string::npos);
  }
}

TEST_CASE("an exec plugin's failures do not repeat what it printed") {
  const Scratch scratch;
  const auto run = [&](std::string_view script) {
    return run_plugin({"v1", scratch.write("plugin", fmt::format("#!/bin/sh\n{}\n", script))}, {});
  };
  CHECK(run(R"(echo '{"apiVersion":"v1","kind":"ExecCredential","status":{"token":"t"}}')").value().token == "t");
  for (const auto& [script, complaint] :
       {std::pair("echo secret; exit 3", "status 3"), std::pair("echo secret", "must print an ExecCredential"),
        std::pair("exec yes secret", "printed over")}) {
    const std::string error = error_of(run(script));
    CHECK_MENTIONS(error, complaint);
    CHECK(error.find("secret") == std::string::npos);
  }
}

TEST_CASE("NO_PROXY takes names, domains, ports and networks") {
  const Environment environment =
      variables({{"https_proxy", "http://proxy.test"},
                 {"NO_PROXY", "plain.test, .dot.test,port.test:8443,10.8.0.0/13,fd00::/8"}});
  const std::pair<const char*, bool> cases[] = {
      {"plain.test", false}, {"sub.plain.test", false}, {"explain.test", true},   {"dot.test", true},
      {"a.dot.test", false}, {"port.test:8443", false}, {"port.test:6443", true}, {"10.15.255.1", false},
      {"10.16.0.1", true},   {"[fd12::1]", false},      {"[fe80::1]", true},      {"localhost", false},
  };
  for (const auto& [info, proxied] : cases) {
    INFO(info);
    CHECK(net::proxy_for(net::Url::parse(fmt::format("https://{}", info)).value(), environment).empty() != proxied);
  }
}

}  // namespace
}  // namespace plimsoll::kube
