"""Leads the addresses in the stored rules to fakes on free ports.

A stored delivery holds its receiver's address, encrypted, and another address would be another receiver.
"""

import socket
from unittest.mock import patch

SLACK_PORT, PAGERDUTY_PORT = 8471, 8472


def leading_to(slack, pagerduty):
    ports, look_up = {SLACK_PORT: slack.port, PAGERDUTY_PORT: pagerduty.port}, socket.getaddrinfo

    def redirected(host, port, *more, **options):
        return look_up(host, ports.get(port, port), *more, **options)

    return patch("socket.getaddrinfo", redirected)
