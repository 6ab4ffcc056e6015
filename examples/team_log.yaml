# The log of Harbour, an invented team that runs an invented ferry booking service. Oldest first.
# `ago` is in days, and a relation gives the `name` of an earlier entry.
entries:
  - {name: postgres, ago: 96, tags: [adr, database], title: Bookings live in PostgreSQL,
     text: "Decision: one PostgreSQL cluster holds sailings, holds and tickets, so a seat and its payment commit together."}
  - {name: redis, ago: 90, tags: [adr, holds], title: Seat holds go in Redis, refines: postgres,
     text: "Decision: a hold is a Redis key that expires after 15 minutes. It keeps short-lived writes off the main database."}
  - {name: cards, ago: 84, tags: [adr, payments], title: Use the provider's hosted card form,
     text: "Decision: card numbers never reach our servers. We keep only the provider's token."}
  - {name: checkout, ago: 77, tags: [payments], title: One-page checkout shipped, implements: cards, relates_to: redis,
     text: "Route, passengers and payment are now on one page. It takes a hold when the page opens."}
  - {name: friday, ago: 70, tags: [deploys], title: Deploy weekly on Friday,
     text: "Decision: one release a week, on Friday morning, with everyone present."}
  - {name: outage, ago: 52, tags: [incident, deploys], title: Checkout down for 40 minutes, caused_by: friday, relates_to: checkout,
     text: "A release with 31 changes locked the tickets table just before the weekend rush. Finding the culprit took most of the time."}
  - {name: daily, ago: 50, tags: [adr, deploys], title: Deploy every merge, replaces: friday, caused_by: outage,
     text: "Decision: each merge goes out alone, first to a tenth of the traffic. Nothing ships in the two hours before a holiday sailing."}
  - {name: locks, ago: 47, tags: [database, deploys], title: Migrations give up on a lock, caused_by: outage, refines: daily,
     text: "Decision: every migration sets a lock timeout of two seconds, and builds its indexes concurrently."}
  - {name: offline, ago: 33, tags: [adr, boarding], title: Tickets scan without a signal,
     text: "Decision: the QR code carries a signature, because the north pier has no coverage."}
  - {name: scanner, ago: 26, tags: [boarding], title: Scanners are on all four piers, implements: offline,
     text: "They sync when they are back in range, and flag a ticket that was used twice."}
  - {name: oversold, ago: 12, tags: [incident, holds], title: The 08:15 sailing was oversold, caused_by: redis,
     text: "Redis failed over and forgot its holds, so eleven seats were sold twice. Everyone was rebooked and refunded."}
  - name: holds
    ago: 9
    tags: [adr, holds, database]
    title: Seat holds move into PostgreSQL
    replaces: redis
    caused_by: oversold
    refines: postgres
    refs:
      - {type: pull_request, value: "412", repo: git.example.com/harbour/booking, title: Holds as rows}
      - {type: file, value: "booking/holds.py:18-64", repo: git.example.com/harbour/booking}
    text: |
      ## Decision

      A hold is a row with an expiry time, taken in the same transaction that counts the free seats.

      ## Why

      - A failover can no longer forget a hold, so a seat cannot be **sold twice**.
      - The busiest minute of the summer had 90 holds, which the database will not notice.
      - It is one service fewer to run.

      ```sql
      SELECT free_seats FROM sailings WHERE id = $1 FOR UPDATE;
      ```
  - {name: retired, ago: 4, tags: [holds, deploys], title: Redis is switched off, implements: holds,
     text: "Both stores ran side by side for three days and never disagreed."}
  - {name: ten, ago: 1, tags: [holds, payments], title: A hold lasts ten minutes, refines: holds, relates_to: checkout,
     text: "Decision: ten minutes, down from fifteen, with a countdown on the page. Nearly everyone who pays does so within six."}
  - {name: refunds, ago: 1, tags: [adr, payments], title: Cancelled sailings refund themselves, relates_to: cards, caused_by: oversold,
     text: "Decision: when the harbour master cancels for weather, every ticket is refunded within the hour, without anyone asking."}
  # What their assistants remembered.
  - {name: gates15, kind: fact, ago: 28, key: boarding_closes, tags: [adr, boarding], title: Boarding closes 15 minutes early,
     text: "The gates close 15 minutes before a sailing."}
  - {name: gates10, kind: fact, ago: 20, key: boarding_closes, tags: [adr, boarding], title: Boarding closes 10 minutes early,
     text: "With the new scanners, the gates close 10 minutes before a sailing."}
  - {name: staging, kind: note, ago: 18, tags: [database, deploys], title: Staging resets on Sunday,
     text: "Staging is rebuilt from a masked copy every Sunday night."}
  - {name: staging_again, kind: note, ago: 15, tags: [database, deploys], title: Staging resets on Sunday,
     text: "Staging is rebuilt from a masked copy every Sunday night."}
# What `keepwell check --mark` would have found.
stale:
  holds: booking/holds.py:18-64 has changed since this was written.
