"""Goroutines in gdb: `info goroutines` and `goroutine N COMMAND`, on a live process or a core file.
The kernel's core files have every stack; for one from gdb, use `goroutine-core FILE`.

Load it with `source weft-gdb.py`. It needs gdb 11 and the program's symbol table, but no debug information: the
runtime describes its records in weft_debugger_table (src/diag/debugger.cpp).

Nothing is written to the program, and a core file's registers cannot be. So to show a goroutine that is on no thread,
an unwinder presents its saved registers as the caller of the selected thread's innermost frame, which is then hidden.
"""

import bisect
import collections
import itertools
import os
import struct

import gdb
import gdb.unwinder

RUNNABLE, RUNNING, WAITING = 1, 2, 4  # Go's numbers

Goroutine = collections.namedtuple("Goroutine", "id name state thread body registers")
Thread = collections.namedtuple("Thread", "id state")
FrameId = collections.namedtuple("FrameId", "sp pc")


def read(address, size):
    return bytes(gdb.selected_inferior().read_memory(address, size))


def words(address, count):
    return struct.unpack(f"<{count}Q", read(address, 8 * count))


def c_string(address):
    return gdb.Value(address).cast(gdb.lookup_type("char").pointer()).string()


def printable(name):
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in name.decode(errors="replace"))


class Runtime:
    """The runtime's records, as they are while the program is stopped."""

    def __init__(self):
        if not gdb.selected_inferior().threads():
            raise gdb.GdbError("There is no process and no core file.")
        try:
            entry = int(gdb.parse_and_eval("(unsigned long) &weft_debugger_table"))
        except gdb.error:
            raise gdb.GdbError("This program does not use weft, or has been stripped of its symbols.") from None
        self.table = {}
        for name, value in (words(address, 2) for address in itertools.count(entry, 16)):
            if name == 0:
                break
            self.table[c_string(name)] = value
        if not self.table:
            raise gdb.GdbError("The program has not started a goroutine yet.")
        self.threads = dict(self._threads())

    def _threads(self):
        (machine,) = words(self.table["newest_machine"], 1)
        while machine:
            (current,) = words(machine + self.table["m.current"], 1)
            (thread,) = struct.unpack("<i", read(machine + self.table["m.thread"], 4))
            yield current, Thread(thread, read(machine + self.table["m.state"], 1)[0])
            (machine,) = words(machine + self.table["m.older"], 1)

    def _records(self):
        size = self.table["g.size"]
        (chunk,) = words(self.table["newest_chunk"], 1)
        while chunk:
            start, used, chunk = words(chunk, 3)
            records = read(start, used) if used else b""
            for offset in range(0, used, size):
                if records[offset + self.table["g.status"]] in (RUNNABLE, RUNNING, WAITING):
                    yield start + offset, records[offset : offset + size]

    def _word(self, record, field):
        return struct.unpack_from("<Q", record, self.table[field])[0]

    def _name(self, record):
        extras = self._word(record, "g.extras") & ~1
        text, size = words(extras + self.table["extras.name"], 2) if extras else (0, 0)
        return printable(read(text, size)) if size else ""

    def _state(self, record, thread):
        status = record[self.table["g.status"]]
        if status == WAITING:
            state = c_string(words(self.table["reasons"] + 8 * record[self.table["g.reason"]], 1)[0])
        elif status == RUNNABLE or (thread and thread.state == self.table["state.suspended"]):
            state = "runnable"
        else:
            state = "syscall" if thread and thread.state == self.table["state.blocked"] else "running"
        return state + (", locked to thread" if record[self.table["g.kind"]] == self.table["kind.locked"] else "")

    def goroutines(self, only=None):
        """In no order."""
        for address, record in self._records():
            if only not in (None, self._word(record, "g.id")):
                continue
            thread = self.threads.get(address)
            unstarted = record[self.table["g.kind"]] == self.table["kind.unstarted"]
            yield Goroutine(
                id=self._word(record, "g.id"),
                name=self._name(record),
                state=self._state(record, thread),
                thread=thread.id if thread else None,
                body=self._word(record, "g.body") if unstarted else None,
                registers=tuple(self._word(record, field) for field in ("g.pc", "g.sp", "g.fp")),
            )


def header(goroutine):
    return f"goroutine {goroutine.id} [{goroutine.state}]: {goroutine.name}".rstrip()


def function_at(address):
    symbol = gdb.execute(f"info symbol {address:#x}", to_string=True)
    return symbol.split(" in section ")[0] if " in section " in symbol else f"{address:#x}"


class Splice(gdb.unwinder.Unwinder):
    """While `registers` is set, makes them the caller of the innermost frame. Also the filter that hides that frame."""

    def __init__(self):
        super().__init__("weft")
        self.priority = 1000
        self.registers = None
        self.innermost = None
        self.hidden_frames = 0

    def __call__(self, pending):
        if self.registers is None or tuple(int(pending.read_register(each)) for each in ("pc", "sp")) != self.innermost:
            return None
        pc, sp, fp = self.registers
        frame_pointer = "rbp" if "x86-64" in pending.architecture().name() else "x29"

        def value(register, number):
            return gdb.Value(number).cast(pending.read_register(register).type)

        # gdb wants a callee's frame below its caller's. It looks up a caller at pc - 1, where a switch has no rules.
        caller = pending.create_unwind_info(FrameId(value("sp", sp - 16), pending.read_register("pc")))
        for register, number in (("pc", pc + 1), ("sp", sp), (frame_pointer, fp)):
            caller.add_saved_register(register, value(register, number))
        return caller

    def filter(self, frames):
        return (each for each in frames if each.inferior_frame().level() >= self.hidden_frames)

    def run(self, registers, command):
        frame = gdb.newest_frame()
        self.innermost = (frame.pc(), int(frame.read_register("sp")))
        self.registers = registers
        gdb.frame_filters[self.name] = self
        gdb.invalidate_cached_frames()
        try:
            frame = gdb.newest_frame()
            while frame.type() == gdb.INLINE_FRAME:
                frame = frame.older()
            frame = frame.older()
            self.hidden_frames = frame.level()
            frame.select()
            gdb.execute(command)
        finally:
            self.registers = None
            del gdb.frame_filters[self.name]
            gdb.invalidate_cached_frames()


class InfoGoroutines(gdb.Command):
    """List the goroutines, with a * before the selected thread's.
    Usage: info goroutines [TEXT]
    With TEXT, only those whose state or name contains it."""

    def __init__(self):
        super().__init__("info goroutines", gdb.COMMAND_STACK, gdb.COMPLETE_NONE)
        self.functions = {}

    def _place(self, goroutine):
        if goroutine.thread:
            return f"on LWP {goroutine.thread}"
        if goroutine.body:
            return "not started"
        pc = goroutine.registers[0]
        if pc not in self.functions:
            self.functions[pc] = function_at(pc)
        return f"in {self.functions[pc]}"

    def invoke(self, argument, from_tty):
        self.functions.clear()
        runtime = Runtime()
        selected = gdb.selected_thread().ptid[1]
        for each in sorted(runtime.goroutines(), key=lambda goroutine: goroutine.id):
            if argument.strip() in header(each):
                gdb.write(f"{'*' if each.thread == selected else ' '} {header(each)}  {self._place(each)}\n")


class OnGoroutine(gdb.Command):
    """Run a command on a goroutine's stack.
    Usage: goroutine ID|all [COMMAND]
    The default command is bt. `goroutine 7 frame apply level 3 info locals` shows a frame's variables."""

    def __init__(self, splice):
        super().__init__("goroutine", gdb.COMMAND_STACK, gdb.COMPLETE_COMMAND)
        self.splice = splice

    def _run(self, goroutine, command):
        gdb.write(header(goroutine) + "\n")
        threads = {each.ptid[1]: each for each in gdb.selected_inferior().threads()}
        if goroutine.body:
            gdb.write(f"It has not started, and will run {function_at(goroutine.body)}\n")
        elif goroutine.thread in threads:
            threads[goroutine.thread].switch()
            gdb.execute(command)
        elif goroutine.registers[1]:
            self.splice.run(goroutine.registers, command)
        else:
            gdb.write("It is in the middle of a switch; `thread apply all bt` shows it.\n")

    def invoke(self, argument, from_tty):
        which, _, command = argument.strip().partition(" ")
        if which != "all" and not which.isdecimal():
            raise gdb.GdbError("Usage: goroutine ID|all [COMMAND]")
        chosen = sorted(Runtime().goroutines(None if which == "all" else int(which)), key=lambda each: each.id)
        if not chosen and which != "all":
            raise gdb.GdbError(f"There is no goroutine {which}; `info goroutines` lists them.")
        thread, level = gdb.selected_thread(), gdb.selected_frame().level()
        try:
            for each in chosen:
                self._run(each, command.strip() or "bt")
        finally:
            thread.switch()
            gdb.execute(f"select-frame level {level}")


class WriteCore(gdb.Command):
    """Write a core file that has the goroutines' stacks.
    Usage: goroutine-core FILE
    generate-core-file leaves out the rest of a mapping from its first guard page on. This fills those gaps."""

    PAGE = 4096

    def __init__(self):
        super().__init__("goroutine-core", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)

    @staticmethod
    def _segments(core):
        """The address, size and file offset of each PT_LOAD."""
        header = core.read(64)
        (table,) = struct.unpack_from("<Q", header, 32)
        entry_size, count = struct.unpack_from("<HH", header, 54)
        core.seek(table)
        entries = (struct.unpack_from("<IIQQQQ", core.read(entry_size)) for _ in range(count))
        return sorted((address, size, offset) for kind, _, offset, address, _, size in entries if kind == 1)

    def _copy_stack(self, core, segments, pointer):
        """From the red zone up to the next guard page, or to the end of the mapping."""
        start, size, offset = segments[bisect.bisect(segments, (pointer + 1,)) - 1]
        for page in range(max((pointer - 128) // self.PAGE * self.PAGE, start), start + size, self.PAGE):
            try:
                contents = read(page, self.PAGE)
            except gdb.MemoryError:
                if page > pointer:
                    return
                continue
            core.seek(offset + page - start)
            core.write(contents)

    def invoke(self, argument, from_tty):
        path = argument.strip()
        if not path:
            raise gdb.GdbError("Usage: goroutine-core FILE")
        pointers = [each.registers[1] for each in Runtime().goroutines() if not each.body and not each.thread]
        selected = gdb.selected_thread()
        for thread in gdb.selected_inferior().threads():
            thread.switch()
            pointers.append(int(gdb.newest_frame().read_register("sp")))
        selected.switch()
        gdb.execute(f"generate-core-file {path}")
        with open(os.path.expanduser(path), "r+b") as core:
            segments = self._segments(core)
            for pointer in filter(None, pointers):
                self._copy_stack(core, segments, pointer)


def register():
    splice = Splice()
    gdb.unwinder.register_unwinder(None, splice, replace=True)
    InfoGoroutines()
    WriteCore()
    OnGoroutine(splice)


register()
