"""Loads pickles that share objects, when some of those objects cannot be made.

An ordinary unpickler stops at the first failure, and later pickles cannot do without the objects
that it had yet to read. This one is many times slower, but goes on to the end.
"""

import pickle
from collections.abc import Callable
from typing import IO, Any

FROM_MARK = 0
# How many items each instruction takes from the stack, to make a new object of them...
MAKERS = {
    **dict.fromkeys((pickle.REDUCE, pickle.NEWOBJ, pickle.STACK_GLOBAL, pickle.TUPLE2), 2),
    **dict.fromkeys((pickle.NEWOBJ_EX, pickle.TUPLE3), 3),
    **dict.fromkeys((pickle.TUPLE, pickle.FROZENSET), FROM_MARK),
    pickle.TUPLE1: 1,
}
# ...or to put them into the object beneath. POP takes what a function that does so has returned.
FILLERS = {
    **dict.fromkeys((pickle.BUILD, pickle.APPEND, pickle.POP), 1),
    **dict.fromkeys((pickle.APPENDS, pickle.SETITEMS, pickle.ADDITEMS), FROM_MARK),
    pickle.SETITEM: 2,
}
ATOMS = frozenset({type(None), bool, int, float, str, bytes})


class Salvager(pickle._Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        # By id: each object that is missing or has a part missing, and why.
        self._broken: dict[int, tuple[object, BaseException]] = {}
        # By id: each object, and those that hold it. In a cycle it can break after they are made.
        self._holders: dict[int, list[object]] = {}
        guarded = {
            code[0]: self._guard(self.dispatch[code[0]], count, code in MAKERS)
            for code, count in (MAKERS | FILLERS).items()
        }
        vars(self)["dispatch"] = self.dispatch | guarded

    def failure_of(self, thing: object) -> BaseException | None:
        return self._broken[id(thing)][1] if id(thing) in self._broken else None

    def _note_parts(self, whole: object, parts: list[object]) -> None:
        for part in parts if type(whole) not in ATOMS else ():
            if type(part) not in ATOMS:
                self._holders.setdefault(id(part), [part]).append(whole)

    def _break(self, thing: object, failure: BaseException) -> None:
        waiting = [thing]
        while waiting:
            each = waiting.pop()
            self._broken.setdefault(id(each), (each, failure))
            waiting += self._holders.pop(id(each), ())

    def _guard(self, step: Callable[[Any], None], count: int, makes: bool) -> Callable[[Any], None]:
        def guarded(machine: Any) -> None:
            operands = machine.stack[-count:]
            below = machine.stack if count else machine.metastack[-1]
            height, marks = len(below) - count, len(machine.metastack) - (not count)
            failure = next(filter(None, map(self.failure_of, operands)), None)
            if not failure:
                try:
                    step(machine)
                    return self._note_parts(below[-1] if below else None, operands)
                except (Exception, SystemExit) as error:
                    failure = error
            del below[height:], machine.metastack[marks:]
            machine.stack, machine.append = below, below.append
            if makes:
                below.append(object())
            if below:
                self._break(below[-1], failure)

        return guarded
