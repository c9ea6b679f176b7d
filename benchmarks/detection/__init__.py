"""Does a pack notice when a vendor changes a real model's service without telling the client?"""
