"""What the tests of the served dashboard share."""

import csv

import pytest

import workbench as wb

from support.browser import named, number
from support.live import eventually


def short_cartpole():
    cfg = wb.task_cfg("Cartpole")
    cfg.episode_length_s = 0.5
    return cfg


def term(page, table, name):
    return named(page, table).locator(f"[data-term='{name}']")


def shows(locator, value, rel=6e-3):
    eventually(lambda: locator.count() and number(locator) == pytest.approx(float(value), rel=rel, abs=1e-6), 60)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text()


def downloaded_rows(page):
    """The rows of the view's only CSV file."""
    return list(csv.DictReader(downloaded(page, page.get_by_role("button", name="CSV")).splitlines()))
