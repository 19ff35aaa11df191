#include "cloud/oci/settings.h"
#include "cloud/oci/config_file.h"
#include "cloud/oci/hints.h"
#include "cloud/oci/regions.h"
#include "test/unit/testing.h"

namespace plimsoll::oci {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30U;

Result<Hints> hints(const char* shape, const char* config, const char* listed = "", const char* node_pool = "") {
  std::vector<std::string> warnings;
  return hints_for(
      {.pool_id = "ocid1.nodepool.oc1.phx.x",
       .shape = shape,
       .shape_config = yaml(config),
       .placements =
           yaml("[{availabilityDomain: 'Abcd:PHX-AD-2', faultDomains: [FD-1]}, {availabilityDomain: 'Abcd:PHX-AD-3'}]"),
       .node_pool = yaml(node_pool)},
      yaml(listed), warnings);
}

TEST_CASE("an OCPU is one CPU on A1, and two on everything else") {
  const std::tuple<const char*, const char*, int64_t, const char*> cases[] = {
      {"VM.Standard.A1.Flex", "ocpus: 5", 5, "arm64"},  {"VM.Standard.A2.Flex", "ocpus: 5", 10, "arm64"},
      {"VM.Standard.A4.Flex", "ocpus: 5", 10, "arm64"}, {"VM.Standard.E4.Flex", "ocpus: 5", 10, "amd64"},
      {"VM.GPU.A10.1", "ocpus: 5", 10, "amd64"},        {"VM.Standard.E4.Flex", "vcpus: 10", 10, "amd64"},
  };
  for (const auto& [shape, config, cpus, arch] : cases) {
    INFO(shape);
    const Hints got = hints(shape, config).value();
    CHECK(got.capacity ==
          Resources{{kCpu, cpus * 1000}, {kMemory, 5 * kGiB}, {kPodSlots, 110}, {kEphemeralStorage, 50 * kGiB}});
    CHECK(got.labels.get(kArchLabel).view() == arch);
  }
  CHECK_MENTIONS(error_of(hints("VM.Unknown", "")), "\"VM.Unknown\" is not in the compartment's shape list");
}

TEST_CASE("a node pool's GPUs, labels, taints, pods and storage") {
  const Hints got = hints("VM.GPU.A10.2", "{ocpus: null}", "{ocpus: 30, memoryInGBs: 480, gpus: 2}", R"({
      initialNodeLabels: [{key: team, value: ml}, {key: kubernetes.io/os, value: overruled}],
      nodeMetadata: {kubelet-extra-args: '--v=2 --register-with-taints "a=b:NoExecute,gone:NoSchedule-,bad" --max-pods=9'},
      freeformTags: {cluster-autoscaler/node-ephemeral-storage: 100 Gi},
      nodeConfigDetails: {nodePoolPodNetworkOptionDetails: {maxPodsPerNode: 31}}})")
                        .value();
  CHECK(got.capacity == Resources{{kCpu, 60000},
                                  {kMemory, 480 * kGiB},
                                  {kPodSlots, 31},
                                  {"nvidia.com/gpu", 2},
                                  {kEphemeralStorage, 100 * kGiB}});
  CHECK(got.taints == std::vector<Taint>{{"a", "b", Effect::NoExecute}});
  CHECK(got.default_taints == std::vector<Taint>{{"nvidia.com/gpu", "", Effect::NoSchedule}});
  CHECK(got.zones == std::vector<Symbol>{"PHX-AD-2", "PHX-AD-3"});
  for (const auto& [key, value] : Labels{{"team", "ml"},
                                         {kOsLabel, "linux"},
                                         {kZoneLabel, "PHX-AD-2"},
                                         {kRegionLabel, "phx"},
                                         {"oci.oraclecloud.com/fault-domain", "FD-1"}}) {
    CHECK(got.labels.get(key).view() == value.view());
  }
}

TEST_CASE("a region decides the hosts") {
  const auto info = [](const char* region, const char* service) {
    return Region::known(region).value_or(Region()).host_of(service);
  };
  CHECK(info("PHX", "iaas") == "iaas.us-phoenix-1.oraclecloud.com");
  CHECK(info("uk-gov-london-1", "containerengine") == "containerengine.uk-gov-london-1.oci.oraclegovcloud.uk");
  CHECK(info("cloud.example.test", "auth") == "auth.cloud.example.test");
  const Json metadata = yaml("[{regionIdentifier: xx-new-1, regionKey: NEW, realmDomainComponent: realm.test}]");
  CHECK(Region::described("new", metadata).value_or(Region()).host_of("iaas") == "iaas.xx-new-1.realm.test");
}

TEST_CASE("the settings file comes ahead of the variables, however it was saved") {
  const Scratch scratch;
  const std::string file = scratch.write("ini",
                                         "\xEF\xBB\xBF; note\r\n[global]\r\n Region = \"fra\" ; "
                                         "note\r\nrefresh-interval=30000000000\r\nuse-instance-principals=No\r\n");
  const Settings settings =
      make_settings({.cloud_config = file},
                    variables({{"OCI_USE_INSTANCE_PRINCIPAL", "true"}, {"OCI_REFRESH_INTERVAL", "5m"}}))
          .value();
  CHECK(settings.region == "fra");
  CHECK(settings.refresh_interval == 30s);
  CHECK(settings.sign_in == SignIn::ConfigFile);
  CHECK(make_settings({}, variables({{"OCI_USE_INSTANCE_PRINCIPAL", "true"}, {"OCI_USE_WORKLOAD_IDENTITY", "true"}}))
            .value()
            .sign_in == SignIn::WorkloadIdentity);
  CHECK_MENTIONS(error_of(make_settings({.cloud_config = scratch.write("bad", "[Global]\nregoin=fra")}, variables())),
                 "line 2: unknown key \"regoin\"");
}

TEST_CASE("malformed OCI flags are named") {
  const auto error = [](const std::vector<std::string>& nodes, const std::vector<std::string>& discovery) {
    return error_of(make_settings({nodes, discovery}, variables()));
  };
  CHECK(error({"0:3:ocid1.nodepool.oc1.phx.a", "1:1:ocid1.instancepool.oc1.phx.b"}, {}) == "no error");
  CHECK_MENTIONS(error({"0:3:ocid1.instance.oc1.phx.a"}, {}), "must be the OCID of");
  CHECK_MENTIONS(error({"0:3:ocid1.nodepool.oc1.phx.a"}, {"x"}), "not both");
  CHECK_MENTIONS(error({}, {"compartmentId:c,nodepoolTags:a=b,min:0,max:1"}), "clusterId is missing");
  CHECK_MENTIONS(error({}, {"compartmentId:c,instancepoolTags:a,min:0,max:1"}), "\"a\" is not key=value");
  CHECK_MENTIONS(error({}, {"compartmentId:c,instancepoolTags:a=b,min:2,max:1"}), "min <= max");
}

TEST_CASE("a faulty config file is named, and its passphrase is not") {
  const Scratch scratch;
  scratch.write("key", "-----BEGIN ENCRYPTED PRIVATE KEY-----");
  const auto error = [&](std::string_view lines) {
    const std::string file = scratch.write(
        "config", fmt::format("[OTHER]\nuser=x\n[DEFAULT]\npass_phrase=secret\ntenancy=t\nregion=r\n{}", lines));
    return error_of(load_profile(scratch.path(), variables({{"OCI_CONFIG_FILE", file}})));
  };
  CHECK_MENTIONS(error(""), "user is not set");
  CHECK_MENTIONS(error("user=u # mine"), "trailing comment");
  const std::string locked = error("user=u\nfingerprint=f\nkey_file=~/key");
  CHECK_MENTIONS(locked, "pass_phrase is wrong");
  CHECK(locked.find("secret") == std::string::npos);
}

TEST_CASE("a discovery tag with an empty value matches no pool that lacks the tag") {
  const DiscoveryRule rule{.tags = {{"autoscale", ""}}};
  CHECK(rule.matches(yaml("{freeformTags: {autoscale: ''}}")));
  CHECK(!rule.matches(yaml("{freeformTags: {other: x}}")));
}

}  // namespace
}  // namespace plimsoll::oci
