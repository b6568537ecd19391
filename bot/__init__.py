"""The core: threads, chains, turns and approvals, with no knowledge of any platform."""
