"""A real Kubernetes control plane on loopback: etcd, the API server, and the controllers that make pods."""

import http.client
import json
import os
import secrets
import ssl
import subprocess
from contextlib import closing

from harness import eventually

API = "/api/v1/namespaces/gateway"


class ControlPlane:
    def __init__(self, stage):
        folder = stage.folder
        etcd, peer = (f"http://127.0.0.1:{stage.reserve_port()}" for _ in range(2))
        self.port = stage.reserve_port()
        self.token = secrets.token_hex(16)
        certificate, key, tokens, kubeconfig = (folder / name for name in ("api.crt", "api.key", "tokens", "kubeconfig"))
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=rehearsal", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate], check=True, capture_output=True)
        self.trust = ssl.create_default_context(cafile=certificate)
        tokens.write_text(f"{self.token},admin,admin,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{self.port}", "certificate-authority": str(certificate)}
        kubeconfig.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "here",
            "clusters": [{"name": "here", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "here", "context": {"cluster": "here", "user": "admin"}}]}))
        # Nothing is inherited, so no command can reach the user's own cluster, or go through a proxy.
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": str(kubeconfig)}

        stage.start("etcd", f"--data-dir={folder}/etcd", "--unsafe-no-fsync", f"--listen-client-urls={etcd}",
                    f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}", f"--initial-cluster=default={peer}",
                    f"--initial-advertise-peer-urls={peer}", env=self.environment).says("ready to serve client requests")
        stage.start("kube-apiserver", f"--etcd-servers={etcd}", "--bind-address=127.0.0.1", f"--secure-port={self.port}",
                    "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", f"--token-auth-file={tokens}",
                    "--authorization-mode=RBAC", f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}",
                    "--service-account-issuer=rehearsal", f"--service-account-key-file={key}",
                    f"--service-account-signing-key-file={key}", "--service-cluster-ip-range=10.0.0.0/24",
                    env=self.environment).says("Serving securely")
        eventually(lambda: self.call("GET", "/readyz")[0] == 200, "the API server", 180)
        stage.start("kube-controller-manager", f"--kubeconfig={kubeconfig}", "--secure-port=0", "--leader-elect=false",
                    "--controllers=deployment,replicaset,serviceaccount,disruption", env=self.environment)

    def call(self, method, path, patch=None):
        """Returns the status and the body."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/merge-patch+json"}
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.trust)) as connection:
            connection.request(method, path, patch and json.dumps(patch), headers)
            response = connection.getresponse()
            return response.status, response.read()

    def get(self, path):
        status, body = self.call("GET", path)
        if status != 200:
            raise LookupError(f"{path}: {status} {body}")
        return json.loads(body)

    def kubectl(self, *arguments):
        command = ["kubectl", "--namespace=gateway", "--warnings-as-errors", *arguments]
        return subprocess.run(command, env=self.environment, check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout
