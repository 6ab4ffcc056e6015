"""The schema as the code expects it. A test checks that the migrations build exactly this."""

from keepwell.storage.tables import curation as curation
from keepwell.storage.tables import history as history
from keepwell.storage.tables.base import metadata as metadata
from keepwell.storage.tables.memory import attachments as attachments
from keepwell.storage.tables.memory import entries as entries
from keepwell.storage.tables.memory import entry_metadata as entry_metadata
from keepwell.storage.tables.memory import entry_refs as entry_refs
from keepwell.storage.tables.memory import entry_tags as entry_tags
from keepwell.storage.tables.memory import events as events
from keepwell.storage.tables.memory import links as links
from keepwell.storage.tables.memory import passages as passages
from keepwell.storage.tables.memory import save_receipts as save_receipts
from keepwell.storage.tables.memory import versions as versions
from keepwell.storage.tables.people import authorizations as authorizations
from keepwell.storage.tables.people import clients as clients
from keepwell.storage.tables.people import credentials as credentials
from keepwell.storage.tables.people import departures as departures
from keepwell.storage.tables.people import grants as grants
from keepwell.storage.tables.people import members as members
from keepwell.storage.tables.people import scopes as scopes
from keepwell.storage.tables.people import tickets as tickets
from keepwell.storage.tables.people import tokens as tokens
from keepwell.storage.tables.people import users as users
from keepwell.storage.tables.work import counters as counters
from keepwell.storage.tables.work import erasures as erasures
from keepwell.storage.tables.work import jobs as jobs
