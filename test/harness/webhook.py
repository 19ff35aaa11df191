"""A mutating admission webhook on loopback, which alters what Plimsoll writes."""

import base64
import json
import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.api import Object, wait_for
from harness.objects import make
from harness.world import World

PLIMSOLL = "system:serviceaccount:kube-system:plimsoll"


class Webhook:
    """`alter` is given each AdmissionRequest for an update of the resource, and returns a JSON patch."""

    def __init__(self, world: World, group: str, resource: str, alter: Callable[[Object], list[Object]]) -> None:
        self.altered: list[Object] = []
        self._alter = alter
        self._called = False
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                body = json.dumps(review | {"response": answer(review["request"])}).encode()
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(world.plane.authority, world.plane.directory / "server.key")
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

        # An update of the world's Namespace shows when the API server has taken the webhook up.
        rules = [
            {"apiGroups": [api_group], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": [name]}
            for api_group, name in ((group, resource), ("", "namespaces"))
        ]
        hook = {
            "name": "meddler.example.com",
            "clientConfig": world.plane.webhook_address(self._server.server_port, "/"),
            "rules": rules,
            "matchConditions": [
                {
                    "name": "plimsoll-or-probe",
                    "expression": f"request.userInfo.username == '{PLIMSOLL}' || request.kind.kind == 'Namespace'",
                }
            ],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Ignore",
        }
        world.create(
            make("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "meddler", webhooks=[hook])
        )
        namespace = make("v1", "Namespace", world.namespace)
        wait_for("the webhook to be called", lambda: world.api.annotate(namespace, {"probe": ""}) and self._called)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request: Object) -> Object:
        self._called = True
        response = {"uid": request["uid"], "allowed": True}
        if request["userInfo"]["username"] == PLIMSOLL and (patch := self._alter(request)):
            self.altered.append(request)
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
        return response
