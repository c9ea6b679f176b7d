"""Does a pack notice when a vendor changes a real model's service without telling the client?

results.jsonl holds the runs. One with a `rules` key was judged by that commit's rules, and gives no current figure.
"""
