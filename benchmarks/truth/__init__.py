"""Is `improved` ever said of broken code? Real functions of the standard library, through `init --from` and `run`.

Each function is read from the installed library. Its module loses the import of its C twin, and its signature gains
type hints, as a user would give them. The task is then run as `init` wrote it, but for one or two generations unless
`--whole` is given. Of these arms, the slowed ones take every third function by default:

- `no_model`: built-in edits of the real function.
- `mutants`: a stand-in model replies with Cosmic Ray's mutants of the real function.
- `slowed_mutants`: the same replies, for a seed that was slowed by a useless loop. Every mutant is then much faster
  than the seed, so only the tests stand between a wrong one and `improved`.
- `slowed_real`: the reply is the real function, for that slowed seed. It should be `improved`.
- `c_twin`: the reply calls CPython's own C version of the real function, where there is one.

Every `improved` champion is compared with the real function by `fuzz.py`, which shares no code with coevolve. It is
false if they differ. The fuzz also passes functions for `key` and its like, which no case can hold: a difference there
is false unless the verdict named that parameter as not tried, and is counted apart if it did.
"""
