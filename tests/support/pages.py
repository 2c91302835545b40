"""Reading pages and reports without a browser."""

import html
import json
import re


def words(markup):
    body = re.sub(r"(?s)<(script|style).*?</\1>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def text_of(client, path):
    answer = client.get(path)
    assert answer.status_code == 200
    return words(answer.text)


def verdict_tone(client, path="/"):
    return re.search(r'class="banner verdict (\w+)"', client.get(path).text)[1]


def figure(client, path, name):
    return json.loads(
        html.unescape(re.search(rf'id="{name}"[^>]*data-figure="([^"]*)"', client.get(path).text)[1])
    )
