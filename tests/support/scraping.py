"""Reading /metrics as Prometheus would."""

from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from tests.support.clients import http_client

TOKEN = "a token for the scraper"


def scrape(url):
    """Each value by its name and its labels' values, those in the order of the labels' names."""
    with http_client(url, TOKEN) as http:
        families = text_string_to_metric_families(http.get("/metrics").raise_for_status().text)
    samples = (sample for family in families for sample in family.samples)
    return Counter({(each.name, *map(each.labels.get, sorted(each.labels))): each.value for each in samples})
