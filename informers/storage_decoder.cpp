// The kinds that the volume rules read.
#include "informers/common_fields.h"
#include "informers/decoders.h"

namespace plimsoll {
namespace {

using kube::Field;
using kube::Value;

// An in-tree disk plugin, and the CSI driver under which the scheduler now counts its volumes.
struct Migrated {
  std::string_view provisioner;
  std::string_view driver;
  std::string_view handle_field;
  uint32_t handle_number;
};

constexpr Migrated kEbs{"kubernetes.io/aws-ebs", "ebs.csi.aws.com", "volumeID", 1};
constexpr Migrated kGce{"kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "pdName", 1};
constexpr Migrated kAzure{"kubernetes.io/azure-disk", "disk.csi.azure.com", "diskURI", 2};
constexpr Migrated kCinder{"kubernetes.io/cinder", "cinder.csi.openstack.org", "volumeID", 1};
constexpr Migrated kPortworx{"kubernetes.io/portworx-volume", "pxd.portworx.com", "volumeID", 1};
constexpr Migrated kVsphere{"kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com", "volumePath", 1};

template <const Migrated& plugin>
void read_id(VolumeId& id, const Value& source) {
  id = {plugin.driver, source.text_of(plugin.handle_field, plugin.handle_number)};
}

template <const Migrated& plugin>
void read_disk(InlineDisk& disk, const Value& source) {
  read_id<plugin>(disk.id, source);
}

void make_exclusive(InlineDisk& disk, const Value& source, uint32_t read_only_number) {
  disk.exclusive = true;
  source.for_field("readOnly", read_only_number, [&](const Value& value) { disk.read_only = value.flag(); });
}

constexpr Field<InlineDisk> kInlineDisk[] = {
    {"gcePersistentDisk", 3,
     [](InlineDisk& d, const Value& v) {
       read_disk<kGce>(d, v);
       make_exclusive(d, v, 4);
     }},
    {"awsElasticBlockStore", 4,
     [](InlineDisk& d, const Value& v) {
       read_disk<kEbs>(d, v);
       d.exclusive = true;  // Even for readers.
     }},
    {"iscsi", 8,
     [](InlineDisk& d, const Value& v) {
       d.id = {"iscsi", v.text_of("iqn", 2)};
       make_exclusive(d, v, 6);
     }},
    {"rbd", 11,
     [](InlineDisk& d, const Value& v) {
       d.id = {"rbd", fmt::format("{}/{}", v.text_of("pool", 4), v.text_of("image", 2))};
       v.for_field("monitors", 1, [&](const Value& monitor) { d.monitors.emplace_back(monitor.text()); });
       make_exclusive(d, v, 8);
     }},
    {"cinder", 13, read_disk<kCinder>},
    {"vsphereVolume", 20, read_disk<kVsphere>},
    {"azureDisk", 22, read_disk<kAzure>},
    {"portworxVolume", 24, read_disk<kPortworx>},
};

constexpr Field<VolumeId> kPersistentSource[] = {
    {"gcePersistentDisk", 1, read_id<kGce>},
    {"awsElasticBlockStore", 2, read_id<kEbs>},
    {"cinder", 8, read_id<kCinder>},
    {"vsphereVolume", 14, read_id<kVsphere>},
    {"azureDisk", 16, read_id<kAzure>},
    {"portworxVolume", 18, read_id<kPortworx>},
    {"csi", 22, [](VolumeId& id, const Value& v) { id = {v.text_of("driver", 1), v.text_of("volumeHandle", 2)}; }},
};

void read_size(VolumeTerms& terms, const Value& map) {
  map.for_entries([&](std::string_view name, const Value& value) {
    if (name == "storage") terms.bytes = read_quantity(value).whole();
  });
}

void apply_legacy_class(VolumeTerms& terms, const Metadata& metadata) {
  if (const auto name = metadata.annotation("volume.beta.kubernetes.io/storage-class")) terms.storage_class = *name;
}

std::string_view phase_of(const Value& object) {
  std::string_view phase;
  object.for_field("status", 3, [&](const Value& status) { phase = status.text_of("phase", 1); });
  return phase;
}

constexpr Field<VolumeClaim> kClaimSpec[] = {
    {"accessModes", 1, [](VolumeClaim& c, const Value& v) { c.terms.access_modes.emplace_back(v.text()); }},
    {"resources", 2,
     [](VolumeClaim& c, const Value& v) {
       v.for_field("requests", 2, [&](const Value& map) { read_size(c.terms, map); });
     }},
    {"volumeName", 3, [](VolumeClaim& c, const Value& v) { c.volume = v.text(); }},
    {"selector", 4, [](VolumeClaim& c, const Value& v) { c.selector = read_label_selector(v); }},
    {"storageClassName", 5, [](VolumeClaim& c, const Value& v) { c.terms.storage_class = v.text(); }},
    {"volumeMode", 6, [](VolumeClaim& c, const Value& v) { c.terms.is_block = v.text() == "Block"; }},
    {"volumeAttributesClassName", 9, [](VolumeClaim& c, const Value& v) { c.terms.attributes_class = v.text(); }},
};

constexpr Field<Volume> kVolumeSpec[] = {
    {"capacity", 1, [](Volume& pv, const Value& v) { read_size(pv.terms, v); }},
    {"", 2, [](Volume& pv, const Value& v) { v.read_into(pv.id, kPersistentSource); }},
    {"accessModes", 3, [](Volume& pv, const Value& v) { pv.terms.access_modes.emplace_back(v.text()); }},
    {"claimRef", 4,
     [](Volume& pv, const Value& v) {
       pv.claim = {v.text_of("namespace", 2), v.text_of("name", 3)};
       pv.claim_uid = v.text_of("uid", 4);
     }},
    {"storageClassName", 6, [](Volume& pv, const Value& v) { pv.terms.storage_class = v.text(); }},
    {"volumeMode", 8, [](Volume& pv, const Value& v) { pv.terms.is_block = v.text() == "Block"; }},
    {"nodeAffinity", 9,
     [](Volume& pv, const Value& v) {
       v.for_field("required", 1, [&](const Value& terms) { pv.nodes = read_node_selector(terms); });
     }},
    {"volumeAttributesClassName", 10, [](Volume& pv, const Value& v) { pv.terms.attributes_class = v.text(); }},
};

void read_allowed_topology(StorageClass& storage_class, const Value& value) {
  NodeTerm term;
  value.for_field("matchLabelExpressions", 1, [&](const Value& expression) {
    Requirement& requirement =
        term.labels.requirements.emplace_back(Requirement{expression.text_of("key", 1), Operator::In});
    expression.for_field("values", 2, [&](const Value& item) { requirement.values.emplace_back(item.text()); });
  });
  if (!storage_class.nodes) storage_class.nodes = std::vector<NodeTerm>();
  storage_class.nodes->push_back(std::move(term));
}

constexpr Field<StorageClass> kStorageClass[] = {
    {"provisioner", 2, [](StorageClass& c, const Value& v) { c.driver = c.provisioner = v.text(); }},
    {"volumeBindingMode", 7,
     [](StorageClass& c, const Value& v) { c.waits_for_consumer = v.text() == "WaitForFirstConsumer"; }},
    {"allowedTopologies", 8, read_allowed_topology},
};

// The maximum size comes later in both formats, and replaces the capacity.
constexpr Field<StorageCapacity> kStorageCapacity[] = {
    {"nodeTopology", 2, [](StorageCapacity& c, const Value& v) { c.nodes = read_label_selector(v); }},
    {"storageClassName", 3, [](StorageCapacity& c, const Value& v) { c.storage_class = v.text(); }},
    {"capacity", 4, [](StorageCapacity& c, const Value& v) { c.free = c.largest_volume = read_quantity(v).whole(); }},
    {"maximumVolumeSize", 5, [](StorageCapacity& c, const Value& v) { c.largest_volume = read_quantity(v).whole(); }},
};

constexpr Field<Attachment> kAttachmentSpec[] = {
    {"attacher", 1, [](Attachment& a, const Value& v) { a.driver = v.text(); }},
    {"source", 2, [](Attachment& a, const Value& v) { a.volume = v.text_of("persistentVolumeName", 1); }},
    {"nodeName", 3, [](Attachment& a, const Value& v) { a.node = v.text(); }},
};

constexpr Field<StorageDriver> kDriverSpec[] = {
    {"storageCapacity", 4, [](StorageDriver& d, const Value& v) { d.publishes_capacity = v.flag(); }},
};

}  // namespace

VolumeClaim decode_claim(const Value& object) {
  const Metadata metadata = read_metadata(object);
  VolumeClaim claim = read_spec(object, kClaimSpec);
  claim.uid = metadata.uid;
  claim.owner_uid = metadata.controller_uid;
  claim.selected_node = metadata.annotation("volume.kubernetes.io/selected-node").value_or("");
  claim.bind_completed = metadata.annotation("pv.kubernetes.io/bind-completed").has_value();
  claim.unusable = metadata.deleted != kNever || phase_of(object) == "Lost";
  apply_legacy_class(claim.terms, metadata);
  return claim;
}

VolumeClaim decode_unsent_claim(const Value& object) {
  VolumeClaim claim = decode_claim(object);
  // An empty name, unlike a missing one, asks for no class.
  claim.takes_default_class = claim.terms.storage_class.empty();
  object.for_field("spec", 2, [&](const Value& spec) {
    spec.for_field("storageClassName", 5, [&](const Value& /*name*/) { claim.takes_default_class = false; });
  });
  return claim;
}

VolumeClaim read_claim_template(const Value& ephemeral) {
  VolumeClaim claim;
  ephemeral.for_field("volumeClaimTemplate", 1, [&](const Value& source) { claim = decode_unsent_claim(source); });
  return claim;
}

Volume decode_volume(const Value& object) {
  Metadata metadata = read_metadata(object);
  Volume volume = read_spec(object, kVolumeSpec);
  volume.labels = std::move(metadata.labels);
  volume.available = phase_of(object) == "Available";
  volume.deleted = metadata.deleted != kNever;
  apply_legacy_class(volume.terms, metadata);
  return volume;
}

StorageClass decode_storage_class(const Value& object) {
  StorageClass storage_class = object.read(kStorageClass);
  for (const Migrated& plugin : {kEbs, kGce, kAzure, kCinder, kPortworx, kVsphere}) {
    if (storage_class.provisioner.view() == plugin.provisioner) storage_class.driver = plugin.driver;
  }
  const Metadata metadata = read_metadata(object);
  if (metadata.annotation("storageclass.kubernetes.io/is-default-class") == "true" ||
      metadata.annotation("storageclass.beta.kubernetes.io/is-default-class") == "true") {
    storage_class.default_since = metadata.created;
  }
  return storage_class;
}

StorageDriver decode_storage_driver(const Value& object) { return read_spec(object, kDriverSpec); }
StorageCapacity decode_storage_capacity(const Value& object) { return object.read(kStorageCapacity); }
Attachment decode_attachment(const Value& object) { return read_spec(object, kAttachmentSpec); }

std::optional<InlineDisk> read_inline_disk(const Value& source) {
  InlineDisk disk = source.read(kInlineDisk);
  return disk.id.driver.empty() ? std::nullopt : std::optional(std::move(disk));
}

}  // namespace plimsoll
