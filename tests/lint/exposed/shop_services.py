"""What the graphs of this folder call. Lint never runs it."""

import httpx
import requests
from langgraph.func import task
from langgraph.types import interrupt

URL = "http://127.0.0.1:9"


class Crm:
    def __init__(self):
        self.session = requests.Session()

    def _get(self, path):
        response = self.session.get(f"{URL}/{path}", timeout=5)
        response.raise_for_status()
        return response.json()

    def customer(self, id):
        return self._get(f"customers/{id}")


async def post(path, body):
    async with httpx.AsyncClient(base_url=URL) as client:
        response = await client.post(path, json=body)
        response.raise_for_status()
        return response.json()


def confirm(question):
    return interrupt({"question": question}) == "yes"


@task
def reserve(order):
    return httpx.post(f"{URL}/reserve", json=order).json()


@task
async def quote(carrier):
    return await post("/quote", {"carrier": carrier})
