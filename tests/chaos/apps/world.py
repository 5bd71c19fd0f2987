"""A database in memory, for effects that are no requests."""

from typing import TypedDict

rows, statuses = {}, {}


class Counted(TypedDict):
    count: int


def insert(cents):
    rows[len(rows)] = cents


def pay(key, cents):
    rows.setdefault(key, cents)


def set_status(claim, status):
    statuses[claim] = status


def clear():
    rows.clear()


def ledger():
    return list(rows.values())


async def put_row(number):
    rows[number] = number
