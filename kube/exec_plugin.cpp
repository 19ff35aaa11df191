#include "kube/exec_plugin.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <system_error>

#include "kube/access.h"
#include "support/text.h"

namespace plimsoll::kube {
namespace {

std::vector<std::string> environment_for(const ExecPlugin& plugin) {
  std::map<std::string, std::string> variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const Cut variable = cut(*entry, '=');
    variables.emplace(variable.before, variable.after);
  }
  for (const auto& [name, value] : plugin.variables) variables[name] = value;
  Json spec = Json::object({{"interactive", false}});
  if (!plugin.cluster.is_null()) spec.edit("cluster") = plugin.cluster;
  variables["KUBERNETES_EXEC_INFO"] =
      Json::object({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}}).dump();

  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

// Its standard error is dropped, because a plugin may print credentials there.
Result<pid_t> spawn(const ExecPlugin& plugin, int output) {
  std::vector<std::string> arguments = plugin.arguments;
  arguments.insert(arguments.begin(), plugin.command);
  std::vector<std::string> environment = environment_for(plugin);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  pid_t child = 0;
  const int error = posix_spawnp(&child, plugin.command.c_str(), &files, nullptr, null_terminated(arguments).data(),
                                 null_terminated(environment).data());
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return invalid("cannot run it: {}", std::generic_category().message(error));
  return child;
}

Result<std::string> collect(pid_t child, int input, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  std::string output;
  std::array<char, 4096> block{};
  pollfd readable{.fd = input, .events = POLLIN};
  int status = 0;
  bool exited = false;
  while (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline &&
         output.size() <= kMaxCredentialBytes) {
    if (poll(&readable, 1, exited ? 0 : 10) > 0) {
      const ssize_t size = read(input, block.data(), block.size());
      if (size > 0) output.append(block.data(), static_cast<size_t>(size));
      if (size == 0) readable.fd = -1;
    } else if (!exited) {
      exited = waitpid(child, &status, WNOHANG) == child;
    } else if (status == 0) {
      return output;
    } else {
      return invalid("it failed with status {}; run it by hand to see why",
                     WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
  }
  if (!exited) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
  }
  if (output.size() > kMaxCredentialBytes) return invalid("it printed over {} bytes", kMaxCredentialBytes);
  return invalid("it ran for over a minute; run it by hand to see what it waits for");
}

Result<IssuedCredential> parse_credential(const std::string& output, const std::string& api_version) {
  const Json reply = Json::parse(output).value_or(Json());
  if (reply["kind"].text() != "ExecCredential" || reply["apiVersion"].text() != api_version) {
    return invalid("it must print an ExecCredential of {} as JSON", api_version);
  }
  const Json& status = reply["status"];
  IssuedCredential credential{status["token"].str(), status["clientCertificateData"].str(),
                              status["clientKeyData"].str(),
                              parse_time(status["expirationTimestamp"].text()).value_or(kNever)};
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    return invalid("its status needs a token, or both clientCertificateData and clientKeyData");
  }
  return credential;
}

}  // namespace

Result<IssuedCredential> run_plugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail(ErrorKind::Unauthorized, "no descriptors for the exec plugin");
  const auto child = spawn(plugin, ends[1]);
  close(ends[1]);
  auto credential =
      child.and_then([&](pid_t pid) { return collect(pid, ends[0], stop); }).and_then([&](const std::string& text) {
        return parse_credential(text, plugin.api_version);
      });
  close(ends[0]);
  if (credential) return credential;
  return fail(ErrorKind::Unauthorized, "exec plugin {}: {}", quote(plugin.command), credential.error().message);
}

}  // namespace plimsoll::kube
