// Reads a job as JSON on standard input, does it with Oracle's SDK, and writes the result as JSON to the job's file.
const fs = require("fs");
const common = require("oci-common");
const containerengine = require("oci-containerengine");
const core = require("oci-core");
const httpSignature = require("http-signature");

const job = JSON.parse(fs.readFileSync(0, "utf8"));
const key = fs.readFileSync(job.keyFile, "utf8");
const provider = new common.SimpleAuthenticationDetailsProvider(job.tenancy, job.user, job.fingerprint, key, null);

// This SDK signs x-date where the Go one signs date, and puts content-type before content-length. The service takes
// any order, so only those two choices are aligned. The SDK still works out the target, host, digest and length.
async function sign() {
  common.DefaultRequestSigner.headersToSign = ["date", "(request-target)", "host"];
  const signWithHeaders = httpSignature.sign;
  httpSignature.sign = (request, options) => {
    const names = options.headers.map((name) => name.toLowerCase());
    return signWithHeaders(request, { ...options, headers: [...names.slice(0, 3), ...names.slice(3).sort()] });
  };
  const signatures = [];
  for (const { method, uri, body, headers: ours } of job.requests) {
    const headers = new Headers({ date: ours.date });
    await new common.DefaultRequestSigner(provider).signHttpRequest({ method, uri, body, headers });
    signatures.push(headers.get("authorization"));
  }
  return signatures;
}

async function all(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items;
}

async function until(read, isDone) {
  for (;;) {
    const value = await read();
    if (isDone(value)) return value;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}

// Grows each pool to three, and removes its second instance.
async function drive() {
  const [pools, compute, oke] = [core.ComputeManagementClient, core.ComputeClient, containerengine.ContainerEngineClient].map((Client) => {
    const client = new Client({ authenticationDetailsProvider: provider });
    client.endpoint = job.url;
    return client;
  });
  const { instancePoolId, nodePoolId, compartmentId } = job;

  const { etag } = await pools.getInstancePool({ instancePoolId });
  const resize = { instancePoolId, ifMatch: etag, updateInstancePoolDetails: { size: 3 } };
  await pools.updateInstancePool(resize);
  const stale = await pools.updateInstancePool(resize).catch((error) => error.statusCode);
  const listInstances = () => all(pools.listAllInstancePoolInstances({ instancePoolId, compartmentId }));
  const instanceId = (await until(listInstances, (found) => found.length === 3))[1].id;
  const detachInstancePoolInstanceDetails = { instanceId, isDecrementSize: true, isAutoTerminate: true };
  await pools.detachInstancePoolInstance({ instancePoolId, detachInstancePoolInstanceDetails });

  await oke.updateNodePool({ nodePoolId, updateNodePoolDetails: { nodeConfigDetails: { size: 3 } } });
  const { nodePool } = await until(() => oke.getNodePool({ nodePoolId }), (found) => found.nodePool.nodes.length === 3);
  const nodeId = nodePool.nodes[1].id;
  await oke.deleteNode({ nodePoolId, nodeId, isDecrementSize: true, overrideEvictionGraceDuration: "PT0M" });

  const shapes = await all(compute.listAllShapes({ compartmentId }));
  return { stale, removed: [instanceId, nodeId], shapes: shapes.map((shape) => shape.shape) };
}

({ sign, drive })[job.task]().then(
  (result) => fs.writeFileSync(job.output, JSON.stringify(result)) || process.exit(0),
  (error) => console.error(error) || process.exit(1),
);
