"""Starts a real etcd, kube-apiserver, kube-scheduler and kube-controller-manager on loopback."""

import base64
import http.client
import json
import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import yaml

from harness.api import Api, ApiError, Object, wait_for
from harness.processes import Process, free_port

ROOT = Path(__file__).resolve().parents[2]
CONTROLLERS = "replicaset,deployment,daemonset,disruption,podgc,statefulset,job"
CONTROLLERS += ",cronjob,replicationcontroller,horizontalpodautoscaling,resourcequota,resourceclaim-controller"


class ControlPlane:
    def __init__(
        self, *, scheduling: bool = True, api_flags: tuple[str, ...] = (), etcd_flags: tuple[str, ...] = ()
    ) -> None:
        in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        self.directory = Path(tempfile.mkdtemp(prefix="plimsoll-", dir=in_memory))
        self.authority = self.directory / "server.crt"
        self.port = free_port()
        self.has_real_controllers = False  # Cluster API's.
        self._processes: dict[str, Process] = {}
        self._api_flags = api_flags
        self.etcd = f"http://127.0.0.1:{free_port()}"
        token = secrets.token_hex(16)
        try:
            self._make_secrets(token)
            self.api = Api(self.port, str(self.authority), token)
            self.admin_kubeconfig = self.kubeconfig("admin", {"token": token})
            self._start_etcd(etcd_flags)
            self.start_api_server()
            if scheduling:
                self.start_scheduler()
                self._start_controllers()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for process in self._processes.values():
            process.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def kubeconfig(self, name: str, user: Object, **cluster: object) -> Path:
        """Keyword arguments replace fields of the cluster entry, with dashes for underscores."""
        entry: Object = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(self.authority)}
        entry |= {key.replace("_", "-"): value for key, value in cluster.items()}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": entry}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
            "current-context": "test",
        }
        path = self.directory / f"{name}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    def install_shipped_role(self) -> None:
        for item in shipped_role():
            self.api.create(item)

    def token_for(self, account: str = "plimsoll", namespace: str = "kube-system") -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        spec = {"expirationSeconds": 86400}
        return str(self.api.request("POST", path, {"spec": spec})["status"]["token"])

    def pod_environment(self, directory: Path, token: str | None = None) -> dict[str, str]:
        """Fills the directory as a service account's, and returns the variables that lead to it."""
        shutil.copy(self.authority, directory / "ca.crt")
        (directory / "token").write_text(token or self.token_for())
        address = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(self.port)}
        return address | {"PLIMSOLL_SERVICE_ACCOUNT_DIR": str(directory)}

    def webhook_address(self, port: int, path: str) -> Object:
        """For a webhook that serves with the API server's own certificate."""
        bundle = base64.b64encode(self.authority.read_bytes()).decode()
        return {"url": f"https://127.0.0.1:{port}{path}", "caBundle": bundle}

    def openssl(self, arguments: str) -> None:
        subprocess.run(["openssl", *arguments.split()], cwd=self.directory, check=True, capture_output=True)

    def make_certificate(self, name: str, subject: str, extra: str = "") -> None:
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        self.openssl(f"req -x509 -days 7 {key} -subj /CN={subject} -out {name}.crt {extra}")

    def _make_secrets(self, token: str) -> None:
        self.make_certificate("server", "api", "-addext subjectAltName=IP:127.0.0.1,IP:::1,DNS:api.example.test")
        self.make_certificate("clients", "clients")
        self.openssl("ecparam -name prime256v1 -genkey -noout -out accounts.key")
        (self.directory / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")

    def start(self, name: str, command: list[str]) -> Process:
        self._processes[name] = Process(command, self.directory / f"{name}.log")
        return self._processes[name]

    def stop(self, name: str) -> None:
        self._processes.pop(name).stop()

    def _start_etcd(self, extra_flags: tuple[str, ...]) -> None:
        peer = f"http://127.0.0.1:{free_port()}"
        flags = f"""--data-dir={self.directory}/etcd --listen-client-urls={self.etcd}
            --advertise-client-urls={self.etcd} --listen-peer-urls={peer} --initial-advertise-peer-urls={peer}
            --initial-cluster=default={peer}"""
        self.start("etcd", ["etcd", *flags.split(), *extra_flags])

    def start_api_server(self) -> None:
        home = self.directory
        flags = f"""--etcd-servers={self.etcd} --bind-address=127.0.0.1 --secure-port={self.port}
            --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16
            --tls-cert-file={home}/server.crt --tls-private-key-file={home}/server.key --cert-dir={home}
            --client-ca-file={home}/clients.crt --token-auth-file={home}/tokens.csv --authorization-mode=RBAC
            --service-account-key-file={home}/accounts.key --service-account-signing-key-file={home}/accounts.key
            --service-account-issuer=https://api.example.test
            --disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"""
        server = self.start("kube-apiserver", ["kube-apiserver", *flags.split(), *self._api_flags])

        def ready() -> bool:
            server.require_running()
            try:
                self.api.request("GET", "/readyz")
                return self.api.get("/api/v1/namespaces/kube-system") is not None
            except (OSError, http.client.HTTPException, ApiError):
                return False

        wait_for("the API server", ready, timeout=180)

    def start_scheduler(self, name: str = "kube-scheduler", flags: Sequence[str] = (), **settings: object) -> Process:
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.admin_kubeconfig), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
            "podMaxBackoffSeconds": 1,
        }
        path = self.directory / f"{name}.json"
        path.write_text(json.dumps(config | settings))
        return self.start(name, ["kube-scheduler", f"--config={path}", "--secure-port=0", *flags])

    def _start_controllers(self) -> None:
        flags = f"""--kubeconfig={self.admin_kubeconfig} --controllers={CONTROLLERS} --secure-port=0
            --leader-elect=false --kube-api-qps=500 --kube-api-burst=500"""
        self.start("kube-controller-manager", ["kube-controller-manager", *flags.split()])


def shipped_role() -> list[Object]:
    paths = [ROOT / "deploy" / name / "rbac.yaml" for name in ("base", "clusterapi", "proportional", "read-only")]
    return [item for path in paths for item in yaml.safe_load_all(path.read_text())]
