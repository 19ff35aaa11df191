"""The protocol's messages, for protobuf's own encoder: as they were up to Cluster Autoscaler 1.34, and as they are now.

Each server knows only its own fields, as a real one does.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

SERVICE = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"

# Each field is NAME:NUMBER:TYPE, and a star repeats it. A map is a list of entries on the wire.
_COMMON = {
    "Empty": "",
    "Entry": "key:1:string value:2:string",
    "Span": "seconds:1:int64 nanos:2:int32",
    "Group": "id:1:string minSize:2:int32 maxSize:3:int32 debug:4:string",
    "Node": "providerID:1:string name:2:string labels:3:*Entry annotations:4:*Entry",
    "Error": "errorCode:1:string errorMessage:2:string instanceErrorClass:3:int32",
    "Status": "instanceState:1:int32 errorInfo:2:Error",
    "Instance": "id:1:string status:2:Status",
    "OfGroup": "id:1:string",
    "OfNode": "node:1:Node",
    "Resize": "delta:1:int32 id:2:string",
    "Deletion": "nodes:1:*Node id:2:string",
    "OptionsRequest": "id:1:string defaults:2:Options",
    "Groups": "nodeGroups:1:*Group",
    "GroupReply": "nodeGroup:1:Group",
    "Target": "targetSize:1:int32",
    "Instances": "instances:1:*Instance",
    "OptionsReply": "options:1:Options",
    "Label": "label:1:string",
    "Price": "price:1:double",
    # The part of Kubernetes' own Node that a template needs.
    "Quantity": "string:1:string",
    "Amount": "key:1:string value:2:Quantity",
    "Metadata": "name:1:string labels:11:*Entry",
    "Taint": "key:1:string value:2:string effect:3:string",
    "Spec": "taints:5:*Taint",
    "NodeStatus": "capacity:1:*Amount allocatable:2:*Amount",
    "CoreNode": "metadata:1:Metadata spec:2:Spec status:3:NodeStatus",
}
_THRESHOLDS = "threshold:1:double gpuThreshold:2:double zeroOrMax:6:bool ignoreDaemonSets:7:bool"
_NEW = {
    "Options": f"{_THRESHOLDS} unneeded:8:Span unready:9:Span provision:10:Span",
    "Template": "node:2:CoreNode",
    "PriceRequest": "node:1:Node start:4:Span end:5:Span",
}
_OLD = {
    "Nanoseconds": "duration:1:int64",
    "Options": f"{_THRESHOLDS} unneeded:3:Nanoseconds unready:4:Nanoseconds provision:5:Nanoseconds",
    "Template": "node:1:CoreNode",
    "PriceRequest": "node:1:Node start:2:Span end:3:Span",
}

# The request and the reply of each call.
CALLS = {
    "Refresh": ("Empty", "Empty"),
    "Cleanup": ("Empty", "Empty"),
    "GPULabel": ("Empty", "Label"),
    "NodeGroups": ("Empty", "Groups"),
    "NodeGroupForNode": ("OfNode", "GroupReply"),
    "NodeGroupTargetSize": ("OfGroup", "Target"),
    "NodeGroupNodes": ("OfGroup", "Instances"),
    "NodeGroupTemplateNodeInfo": ("OfGroup", "Template"),
    "NodeGroupGetOptions": ("OptionsRequest", "OptionsReply"),
    "PricingNodePrice": ("PriceRequest", "Price"),
    "NodeGroupIncreaseSize": ("Resize", "Empty"),
    "NodeGroupDecreaseTargetSize": ("Resize", "Empty"),
    "NodeGroupDeleteNodes": ("Deletion", "Empty"),
}
INCREASE, DECREASE, DELETE = WRITES = tuple(CALLS)[-3:]


def message_classes(*, old: bool) -> dict[str, Any]:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="standin.proto", syntax="proto3")
    messages = _COMMON | (_OLD if old else _NEW)
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for field_name, number, kind in (field.split(":") for field in fields.split()):
            field = message.field.add(name=field_name, number=int(number))
            field.label = kinds.LABEL_REPEATED if kind.startswith("*") else kinds.LABEL_OPTIONAL
            if kind.islower():
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            else:
                field.type, field.type_name = kinds.TYPE_MESSAGE, "." + kind.removeprefix("*")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    factory = message_factory.MessageFactory(pool)
    return {name: factory.GetPrototype(pool.FindMessageTypeByName(name)) for name in messages}
