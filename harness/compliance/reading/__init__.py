"""Read a text once, as an `Output` that every check shares.

`sentences` cuts it into plain words, and `lexicon` finds the phrases of the word lists. `reasons` reads why credit was
refused. `traits` finds protected traits: `people` says whether one is said of a person, and `disclaimers` and
`lawful_uses` whether it is excused.
"""
