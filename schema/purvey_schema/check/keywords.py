"""Lists the words that generated code cannot use as names."""

JAVASCRIPT = frozenset(
    """await break case catch class const continue debugger default delete do else enum export extends false finally
    for function if implements import in instanceof interface let new null package private protected public return
    static super switch this throw true try typeof var void while with yield""".split()  # noqa: SIM905
)
GO = frozenset(
    """break case chan const continue default defer else fallthrough for func go goto if import interface map package
    range return select struct switch type var""".split()  # noqa: SIM905
)
