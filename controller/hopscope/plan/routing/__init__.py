"""Routes: the policies that choose next hops, and the prefixes and port groups for those."""
