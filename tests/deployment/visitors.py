"""A person at a real server, over HTTP."""

import requests

from tests.builders import PASSWORD


class Visitor(requests.Session):
    def __init__(self, url, certificate=None):
        super().__init__()
        self.url, self.trust_env, self.verify = url, False, str(certificate) if certificate else True

    def open(self, path, **options):
        return self.get(self.url + path, timeout=60, **options)

    def submit(self, path, data=None, headers=None, **options):
        if "csrftoken" not in self.cookies:
            self.open("/sign-in/")
        headers = {"X-CSRFToken": self.cookies["csrftoken"], "Origin": self.url, **(headers or {})}
        return self.post(self.url + path, data, headers=headers, allow_redirects=False, timeout=60, **options)

    def join(self, link):
        reply = self.submit(link.strip().removeprefix(self.url), {"password": PASSWORD})
        assert reply.status_code == 302, reply.text
        return self
