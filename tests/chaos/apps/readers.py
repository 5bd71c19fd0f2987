"""Ways in which code reads an answer. Each function returns True if it got to its end."""

import asyncio
import base64
import enum
import json
import os
import time
import urllib.request
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Literal
from xml.etree import ElementTree

import aiohttp
import httpx
import requests
from pydantic import BaseModel

URL = os.environ["APP_URL"]
RETURNABLE = {"delivered", "shipped"}


class Tier(enum.StrEnum):
    GOLD = "gold"


class Line(BaseModel):
    cents: int


class Order(BaseModel):
    kind: Literal["physical", "digital"]
    lines: list[Line]


@dataclass
class Point:
    lat: float
    lon: float


def api(path):
    response = httpx.get(URL + path)
    response.raise_for_status()
    return response.json()


def halves(report):
    return {name: metric["mean"] / 2 for name, metric in report["metrics"].items()}


def reads_fields_that_it_does_not_name():
    document = httpx.post(f"{URL}/orders").json()
    return all(map(document.get, ("id", "status", "results")))


def reads_nested_fields():
    weather = requests.get(f"{URL}/weather", params={"city": "Oslo"}).json()
    text = f"{weather['now']['wind']:.1f} {weather['days'][1]['sky'].title()}"
    return weather["city"] == "Oslo" and text.startswith("1.0")


def reads_numbers():
    product = api("/products/1")
    low, high = product["range"]
    total = product["unit"] * 3 + float(product["tax"]) + product.get("extra", 0) - low - high
    return total + sum(product["fees"]) + len("#" + product["price"]) > 0


def reads_a_list():
    users = api("/users")
    for index, user in enumerate(users[:3]):
        assert index or (user["login"].lower() and ", ".join(user["roles"]))
    return bool([user for user in users if user["admin"]]) and max(users)["login"] != ""


def reads_a_computed_key(currency="EUR"):
    rates = api(f"/latest?to={currency.lower()}")["rates"]
    return round(rates[currency]) > 0 and all(it > 0 for it in rates.values())


def reads_a_job_until_it_is_done():
    job = httpx.post(f"{URL}/jobs").json()
    while True:
        match (state := api(f"/jobs/{job['job_id']}"))["phase"]:
            case "kaputt":
                raise RuntimeError
            case "fertig":
                return httpx.get(state["output"]["url"]).is_success
        time.sleep(2)


def reads_a_status_while_it_waits():
    status = "queued"
    while status in ("queued", "running"):
        status = api("/run")["status"]
    if status == "retrying":
        time.sleep(1)
    return status == "completed"


def reads_the_status_code_and_a_header():
    response = requests.post(f"{URL}/tickets")
    if response.status_code != HTTPStatus.CREATED:
        raise RuntimeError(response.text)
    return response.headers["Location"].startswith(URL)


def reads_past_its_checks(amount=5000):
    account: dict = api("/account")
    if "error" in account or account.get("errors") or len(account["cards"]) == 0:
        raise RuntimeError(account["error"]["message"])
    if account["funds"] < amount or account["holds"] >= 1 or account["owner"] is None:
        raise RuntimeError
    assert account["state"] in RETURNABLE
    assert account["tier"] == Tier.GOLD
    return 0 < account["age"] < 99


def reads_pages_by_cursor():
    rows, url = [], f"{URL}/rows"
    while url:
        page = httpx.get(url).json()
        rows += page["items"]
        url = page.get("next")
    return sum(row["qty"] for row in rows) == 1


def reads_pages_until_one_is_empty():
    rows = []
    for number in range(100):
        batch = api(f"/lines?page={number}")["data"]
        if not batch:
            break
        for row in batch:
            rows.append(row)
    return [row["weight"] * 2 for row in rows] == [2]


def reads_into_models():
    order = Order.model_validate(api("/orders/7"))
    if order.kind != "digital":
        raise RuntimeError
    return order.lines[0].cents + Point(**api("/where")).lat != 0


def reads_in_a_helper():
    return bool(halves(api("/report")))


def reads_with_urllib():
    with urllib.request.urlopen(f"{URL}/slot", timeout=3) as response:
        slot = json.loads(response.read().decode())
    return datetime.fromisoformat(slot["startsAt"]).year > 2000


def reads_with_aiohttp():
    async def bid():
        async with aiohttp.ClientSession() as session, session.get(f"{URL}/quote") as response:
            assert response.status == 202
            return (await response.json())["quote"]["bid"] - 1

    return asyncio.run(bid()) == 0


def reads_in_other_tasks():
    async def total():
        async with httpx.AsyncClient() as client:
            both = await asyncio.gather(*(client.get(f"{URL}/bids/{n}") for n in (1, 2)))
            last = await asyncio.wait_for(client.get(f"{URL}/ask"), 5)
        return sum(it.json()["bid"] for it in both) - last.json()["ask"]

    return asyncio.run(total()) == 1


def reads_for_well_known_functions():
    offers = sorted(api("/offers")["offers"], key=lambda offer: -offer["points"])
    offer = {key: offers[0][key] for key in ("seat", "gate")} | offers[0]
    day = datetime.strptime(offers[0]["leaves"], "%d.%m.%Y")
    pairs = list(zip(offers[0]["hours"], offers[0]["wind"], strict=True))
    is_there = httpx.get(offers[0]["map"]).is_success
    return bool(offer and day and pairs and base64.b64decode(offers[0]["pass"]) and is_there)


def reads_what_must_be_its_own(user="ann"):
    if api("/carts/1")["owner"] != user:
        raise RuntimeError
    with httpx.stream("GET", f"{URL}/events") as response:
        return all(json.loads(line)["event"] for line in response.iter_lines())


def reads_graphql_and_json_rpc():
    query = {"query": "query { viewer { repos { stars } } }"}
    repos = httpx.post(f"{URL}/graphql", json=query).json()["data"]["viewer"]["repos"]
    call = {"jsonrpc": "2.0", "id": 7, "method": "getBlock"}
    return repos[0]["stars"] * 2 == 2 and unseen(httpx.post(URL, json=call))["id"] == 7


def reads_well_known_services():
    hit = unseen(httpx.post(f"{URL}/search", json={"query": "a"}))["results"][0]
    token = unseen(httpx.post(f"{URL}/oauth/token"))
    page = unseen(httpx.get(f"{URL}/w/api.php?titles=Oslo"))["query"]["pages"]["1"]
    feed = ElementTree.fromstring(httpx.get(f"{URL}/api/query?search_query=a").text)
    parts = (hit["url"], hit["content"], token["access_token"], feed.findtext("{*}entry/{*}title"))
    return all(parts) and page["title"] == "Oslo"


class Charge:
    """As Stripe's SDK lists them."""

    @staticmethod
    def list(**filters):
        headers = {"user-agent": "Stripe/v1 PythonBindings"}
        page = unseen(httpx.get(f"{URL}/v1/charges", params=filters, headers=headers))
        return (page["object"], page["has_more"], len(page["data"])) == ("list", False, 1)


def reads_an_id_for_an_sdks_list():
    customer = api("/customers/ann")["id"]
    return Charge.list(customer=customer).real and isinstance(customer, str)


def reads_a_status_in_the_body():
    return HTTPStatus(api("/emails")["statusCode"]) is HTTPStatus.OK


def pulls_a_prompt():
    from langsmith import Client

    prompt = Client(api_url=URL, api_key="none", auto_batch_tracing=False).pull_prompt("rag")
    return bool(prompt.invoke({"question": "why"}).messages)


def reads_no_model_file():
    return httpx.get(f"{URL}/weights.pth").status_code == 404


def unseen(*responses):
    """As a library would, whose source says nothing."""
    return json.loads(responses[0].text)
