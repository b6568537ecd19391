"""What is stored of inputs, turns and threads.

All of it is JSON that outlives upgrades: a new field needs a default, and a renamed one keeps its old name as its
alias, because an unknown key is ignored without a word.
"""
