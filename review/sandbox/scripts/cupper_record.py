# Appended to a module under test, to note the plain arguments that its function is called with.
def _cupper_record(function, log):  # type: ignore[no-untyped-def]
    import functools
    import pathlib

    seen = set()  # type: ignore[var-annotated]

    @functools.wraps(function)
    def recording(*arguments, **keywords):  # type: ignore[no-untyped-def]
        plain = (type(None), bool, int, float, str, bytes, list, tuple, set, dict)
        if len(seen) < 200 and all(type(each) in plain for each in (*arguments, *keywords.values())):
            line = ascii((arguments, keywords))
            if len(line) < 400 and line not in seen:
                seen.add(line)
                with pathlib.Path(log).open("a") as file:
                    file.write(line + "\n")
        return function(*arguments, **keywords)

    return recording
