url: https://tocsin.example.com
receivers:
  data-slack:
    type: slack
    token: xoxb-fake-0123456789
    signing_secret: fake0signing0secret0123456789abc
    channel: "#data-alerts"
    api_url: http://127.0.0.1:8471/api/
  pager:
    type: pagerduty
    routing_key: fake0routing0key0123456789abcdef
    api_url: http://127.0.0.1:8472
    fallback: data-slack
inhibit:
  - while: {dag: ingest_feed}
    hold: {dag: "report_*"}
expect:
  - {dag: dashboard, by: "02:00", severity: critical}
  - {dag: ledger, by: "02:30", severity: critical}
  - {dag: forecast, by: "05:30", severity: critical}
  - {dag: payroll, by: "06:00", severity: critical}
routes:
  - name: scrapers
    match: {team: scrapers}
    storm_limit: 1
    to: [data-slack, pager]
  - name: models
    match: {team: models}
    storm_limit: 1
    to: [data-slack, pager]
  - name: finance
    match: {team: finance}
    to: [data-slack]
    escalate:
      - {after: 30m, to: [pager]}
  - name: page-critical
    match: {severity: critical}
    to: [pager]
    continue: true
  - name: everything
    to: [data-slack]
