"""The handling of one input: respond, run the calls, respond again, and write the reply."""
