"""Code that several skills need. It is no skill itself: each of them holds a link to it."""
