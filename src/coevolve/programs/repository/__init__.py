"""The harness for a git repository: copies of it, cases recorded from its tests, and the search for differences."""
