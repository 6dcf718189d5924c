"""How a wrapper checks each argument, passes it to the core, and gives results back.

The decoded form of the argument `x` is the variable `x_`."""

from dataclasses import dataclass, field

from c_syntax import by_pointer, c_type, core_type
from kinds import Sort
from table import Function, Parameter

OWN_LENGTHS = {"peers": "{comm}->peer_count", "members": "{comm}->size"}
NEIGHBOR_LENGTHS = ("sources", "destinations")

# For a buffer's third relation: whether any data can move.
MOVES = {
    "dest": "dest_ != WEFT_PROC_NULL",
    "source": "source_ != WEFT_PROC_NULL",
    "target_rank": "target_rank_ != WEFT_PROC_NULL",
    "message": "!weft_object_is_predefined(OBJECT(message_))",
    "predecessors": "comm_->rank > 0",
    "partitions": "partitions > 0",
    "sources": "sources > 0",
    "destinations": "destinations > 0",
}


@dataclass
class Passage:
    """One argument's share of a wrapper."""

    argument: str  # for the core
    variables: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)  # skipped where MPI ignores the argument
    results: list[str] = field(default_factory=list)  # after the core, even if that failed


def communicator(function: Function) -> str:
    """The one that ranks and lengths refer to."""
    inputs = (p for p in function.parameters if p.kind.name == "comm" and p.direction != "out")
    return next((p.name + "_" for p in inputs), "")


def users(function: Function, parameter: Parameter) -> list[Parameter]:
    """The buffers, and the counts of remote data, that the parameter describes."""
    return [p for p in function.parameters if parameter.name in described_by(function, p)]


def described_by(function: Function, parameter: Parameter) -> tuple[str, ...]:
    if parameter.kind.name == "data":
        return parameter.related[:2]
    return parameter.related if parameter.kind.name in ("blocks", "count") else ()


class Argument:
    def __init__(self, function: Function, parameter: Parameter) -> None:
        self.function, self.parameter, self.kind = function, parameter, parameter.kind
        self.name, self.decoded = parameter.name, parameter.name + "_"
        self.label = f'NAMED("{parameter.name}")'
        self.c_type = c_type(function, parameter)
        self.is_input = parameter.direction == "in"
        self.comm = communicator(function)
        self.object_kind = "WEFT_KIND_" + self.kind.object.upper()
        # The inquiries of the tool interface accept NULL for any result.
        self.may_omit = "tool" in function.marks and function.row.endswith(("get_info", "get_item"))

    def passage(self) -> Passage:
        if "large_only" in self.parameter.marks and not self.function.large:
            scalar = "0" if self.is_input else "&(int64_t){0}"
            return Passage("NULL" if self.parameter.is_array else scalar)
        if self.parameter.is_array:
            return self.array()
        passage: Passage = getattr(self, self.kind.sort.name.lower() + "_passage")()
        return passage

    def length(self, parameter: Parameter) -> str:
        length = parameter.length
        if length in OWN_LENGTHS:
            return OWN_LENGTHS[length].format(comm=self.comm)
        if length.startswith("MAX_"):
            return "MPI_" + length
        if length.endswith("+1"):
            return f"room_for({length[:-2]})"
        holder = self.function.find(length)
        if not holder:
            return "0" if length == "*" else length
        return length + "_given" if by_pointer(holder) else length

    def pointer_check(self) -> list[str]:
        if self.may_omit or (self.parameter.optional and self.kind.sort is not Sort.HANDLE):
            return []
        error = "REQUEST" if self.kind.name == "request" else "ARG"
        return [f"CHECK(check_pointer({self.label}, {self.name}, WEFT_ERR_{error}));"]

    def store(self, value: str) -> str:
        assignment = f"*{self.name} = {value};"
        return f"if ({self.name}) {assignment}" if not self.pointer_check() else assignment

    def sign_check(self, value: str) -> list[str]:
        error = self.kind.negative
        return [f"CHECK(check_sign({self.label}, {value}, WEFT_ERR_{error}));"] if error else []

    def to_core(self, value: str) -> str:
        if self.kind.family == "safety":  # an enum
            value = f"(int){value}"
        return f"TO_CORE({self.kind.family}, {value})" if self.kind.family else value

    def int_passage(self) -> Passage:
        if not self.is_input:
            return self.int_result()
        checks = self.sign_check(self.name)
        if not self.kind.family:
            return Passage(self.name, [], checks)
        kind = self.kind.name
        if self.name == "root":
            kind = "root" if "collective" in self.function.marks else "own_root"
        if kind in ("dest", "source", "member", "root", "own_root"):
            checks.append(f"CHECK(check_{kind}({self.label}, {self.decoded}, {self.comm}));")
        elif kind in ("tag", "any_tag") and "unchecked" not in self.parameter.marks:
            checks.append(f"CHECK(check_{kind}({self.label}, {self.decoded}));")
        return Passage(self.decoded, [f"int {self.decoded} = {self.to_core(self.name)};"], checks)

    def int_result(self) -> Passage:
        """It starts as the program's value, which the core may leave alone."""
        checks, given = self.pointer_check(), self.name + "_given"
        if self.parameter.optional:
            return Passage(self.name)
        if not self.kind.family and not self.may_omit and self.parameter.direction == "out":
            return Passage(self.name, [], checks)
        variables = [f"int {self.decoded} = 0;"]
        written = "!error"
        if self.parameter.direction == "inout":
            variables = [f"int {given} = {self.name} ? *{self.name} : 0;"]
            variables.append(f"int {self.decoded} = {self.to_core(given)};")
            checks += self.sign_check(given)
        elif self.kind.name == "index" or self.name == "outcount":
            variables, written = [f"int {self.decoded} = WEFT_UNDEFINED;"], ""
        family = self.kind.family
        translated = f"(__typeof__(*{self.name}))FROM_CORE({family}, {self.decoded})"
        store = self.store(translated if family else self.decoded)
        result = f"if ({written}) {{ {store} }}" if written else store
        return Passage("&" + self.decoded, variables, checks, [result])

    def wide_passage(self) -> Passage:
        if self.is_input:
            checks = self.sign_check(self.name)
            for datatype in self.parameter.related:
                checks.append(f"CHECK(check_bytes({self.label}, {self.name}, {datatype}_));")
            return Passage(self.to_core(self.name), [], checks)
        checks = self.pointer_check()
        if self.parameter.direction == "inout":
            checks += [f"{self.decoded} = *{self.name};", *self.sign_check(self.decoded)]
        if self.c_type != "int":
            result = self.store(self.decoded)
        elif self.kind.name == "count":
            result = self.store(f"count_or_undefined({self.decoded})")
        else:
            result = f"error = narrow({self.label}, {self.decoded}, {self.name});"
        variables = [f"int64_t {self.decoded} = 0;"]
        return Passage("&" + self.decoded, variables, checks, [f"if (!error) {{ {result} }}"])

    def flag_passage(self) -> Passage:
        if self.is_input:
            return Passage(f"{self.name} != 0")
        variables, results = [f"bool {self.decoded} = false;"], [self.store(self.decoded)]
        return Passage("&" + self.decoded, variables, self.pointer_check(), results)

    def handle_passage(self) -> Passage:
        variables = [f"{core_type(self.parameter)}{self.decoded} = NULL;"]
        checks = self.pointer_check() if by_pointer(self.parameter) else []
        arguments = f"{self.object_kind}, {self.decoded}"
        if self.parameter.direction == "out":
            handle = f"hand_out({self.object_kind}, error ? NULL : {self.decoded})"
            results = [self.store(f"({self.c_type}){handle}")]
            place = f"{self.name} ? &{self.decoded} : NULL" if self.may_omit else "&" + self.decoded
            return Passage(place, variables, checks, results)
        handle = f"(abi_handle){'*' if by_pointer(self.parameter) else ''}{self.name}"
        checks.append(f"{self.decoded} = abi_object({self.object_kind}, {handle});")
        checks += self.null_type_fallback(handle)
        if "unchecked" not in self.parameter.marks:
            check = "check_handle_or_null" if self.parameter.optional else "check_handle"
            checks.append(f"CHECK({check}({self.label}, {arguments}, {handle}));")
        if self.kind.name == "committed" or users(self.function, self.parameter):
            checks.append(f"CHECK(check_committed({self.label}, {self.decoded}));")
        if self.is_input:
            return Passage(self.decoded, variables, checks)
        if "freed" in self.parameter.marks:
            null = self.store(f"({self.c_type})take_back({arguments})")
            return Passage(self.decoded, variables, checks, [f"if (!error) {null}"])
        results = [self.store(f"({self.c_type})abi_handle_of({arguments})")]
        return Passage("&" + self.decoded, variables, checks, results)

    def null_type_fallback(self, handle: str) -> list[str]:
        """A buffer of no items needs no type, unless an operator needs it."""
        described = users(self.function, self.parameter)
        if not described or self.function.find("op"):
            return []
        names = [p.name if p.kind.name == "count" else p.related[0] for p in described]
        counts = [self.function.find(name) for name in dict.fromkeys(names)]
        if not all(p and not p.is_array for p in counts):
            return []
        is_empty = " && ".join(f"{p.name} == 0" for p in counts if p)
        fallback = f"{self.decoded} = type_of_no_items({self.label}, {handle});"
        return [f"if (SPEAK && !{self.decoded} && {is_empty}) {fallback}"]

    def tool_handle_passage(self) -> Passage:
        core = core_type(self.parameter)
        if self.is_input:
            return Passage(f"({core}){self.to_tool(self.name)}")
        checks = self.pointer_check()
        if self.parameter.direction == "inout":
            checks.append(f"{self.decoded} = ({core}){self.to_tool('*' + self.name)};")
        results = [f"if (!error) {{ {self.store(f'({self.c_type}){self.decoded}')} }}"]
        return Passage("&" + self.decoded, [f"{core}{self.decoded} = NULL;"], checks, results)

    def to_tool(self, value: str) -> str:
        return f"TO_CORE(pvar, {value})" if self.kind.name == "pvar" else value

    def buffer_passage(self) -> Passage:
        const = "const " if self.is_input and self.kind.name != "memory" else ""
        decode = "abi_memory" if self.kind.name == "memory" else "abi_buffer"
        variables = [f"{const}void *{self.decoded} = {decode}({self.name});"]
        start = f"{self.label}, {self.decoded}"
        if self.kind.name == "data":
            count, datatype, *peer = self.parameter.related
            counts = self.function.find(count)
            if counts and counts.is_array:
                count = f"weft_integer_at({count}_, {self.comm}->rank)"
            moves = MOVES[peer[0]] if peer else "true"
            check = f"check_data({start}, {count}, {datatype}_, {moves})"
        elif self.kind.name == "blocks":
            counts, types = (self.function.find(self.parameter.related[at]) for at in (0, -1))
            assert counts and types
            each = f"{types.name}_, true" if types.is_array else f"&{types.name}_, false"
            check = f"check_blocks({start}, {counts.name}_, {self.length(counts)}, {each})"
        elif self.parameter.length:
            check = f"check_space({start}, {self.length(self.parameter)})"
        elif "tool" in self.function.marks:
            check = f"check_pointer({start}, WEFT_ERR_ARG)"
        else:
            return Passage(self.decoded, variables)
        return Passage(self.decoded, variables, [f"CHECK({check});"])

    def pointer_passage(self) -> Passage:
        if self.is_input:
            return Passage(self.name)
        cast = "" if self.kind.name == "pointer" else "(void **)"
        results = []
        if self.kind.name == "detached":
            results = [f"if (!error) abi_give_memory({cast}{self.name});"]
        keys = [p.name + "_" for p in self.function.parameters if p.kind.name == "keyval"]
        for key in keys if self.function.trampolines == "call" else []:  # Fortran has its own
            results = [f"if (!error && flag_) abi_give_attribute({key}, {cast}{self.name});"]
        return Passage(cast + self.name, [], self.pointer_check(), results)

    def string_passage(self) -> Passage:
        if not self.is_input:
            capacity = self.length(self.parameter)
            if self.may_omit:
                return Passage(f"(weft_text){{{self.name}, {self.name} ? {capacity} : 0}}")
            check = f"CHECK(check_array({self.label}, {self.name}, {capacity}));"
            return Passage(f"(weft_text){{{self.name}, {capacity}}}", [], [check])
        room, error = {
            "key": ("MPI_MAX_INFO_KEY", "INFO_KEY"),
            "value": ("MPI_MAX_INFO_VAL + 1", "INFO_VALUE"),
        }.get(self.kind.name, (self.length(self.parameter) or "INT_MAX", "ARG"))
        check = f"CHECK(check_string({self.label}, {self.name}, {room}, WEFT_ERR_{error}));"
        return Passage(self.name, [], [check])

    def status_passage(self) -> Passage:
        variables = [f"weft_status {self.decoded} = EMPTY_STATUS;"]
        store = f"abi_store_status({self.name}, &{self.decoded});"
        if self.parameter.direction != "out":
            checks = [f"CHECK(check_status({self.label}, {self.name}));"]
            checks.append(f"{self.decoded} = abi_load_status({self.name});")
            results = [] if self.is_input else [store]
            theirs, ours = f"{self.name}->MPI_ERROR", f"{self.decoded}.error"
            if self.function.find("err") and self.is_input:
                checks.append(f"{ours} = TO_CORE(error, {theirs});")
            elif self.function.find("err"):
                results.append(f"{theirs} = FROM_CORE(error, {ours});")
            return Passage("&" + self.decoded, variables, checks, results)
        checks = [f"CHECK(check_status_result({self.label}, {self.name}));"]
        for requests in filter(None, map(self.function.find, self.parameter.related)):
            which = f"{requests.name}_, {requests.length}"
            which = which if requests.is_array else f"&{requests.name}_, 1"
            checks.append(f"clear_error_if_idle({self.name}, {which});")
        wanted = f"{self.name} != MPI_STATUS_IGNORE"
        wanted += " && flag_" if self.function.find("flag") else ""
        return Passage("&" + self.decoded, variables, checks, [f"if ({wanted}) {store}"])

    def callback_passage(self) -> Passage:
        function = f"(weft_any_function *){self.name}"
        if not self.kind.object:
            return Passage(function)
        checks = []
        if not self.parameter.optional:
            checks = [f"CHECK(check_function({self.label}, {function}));"]
        trampoline = f"{self.function.trampolines}_{self.c_type[4:].lower()}"
        return Passage(f"({core_type(self.parameter)}){{{function}, {trampoline}}}", [], checks)

    def verbatim_passage(self) -> Passage:
        return Passage(self.name)

    def array(self) -> Passage:
        length = self.length(self.parameter)
        start = f"{self.label}, {self.name}, {length}"
        if self.kind.sort is Sort.STATUS:
            return self.status_array(length)
        may_be_null = self.may_omit or (self.parameter.optional and self.kind.sort != Sort.HANDLE)
        checks = [] if may_be_null else [f"CHECK(check_array({start}));"]
        if self.kind.sort is Sort.HANDLE:
            passage = self.handle_array(length)
        elif self.kind.sort is Sort.WIDE:
            passage = self.wide_array(length)
        elif self.kind.name == "weight":
            passage = Passage(f"abi_weights({self.name})")
        elif self.kind.name == "error":
            codes = f"weft_codes {self.decoded} = {{{self.name}, 0}};"
            passage = Passage("&" + self.decoded, [codes])
            passage.results.append(f"ARRAY_FROM_CORE(error, {self.name}, {self.decoded}.count);")
        else:
            passage = self.int_array(length)
        passage.checks[:0] = checks
        return passage

    def int_array(self, length: str) -> Passage:
        family, passage = self.kind.family, Passage(self.name)
        if self.kind.negative and self.is_input:
            values = f"(weft_integers){{{self.name}, false}}"
            passage.checks.append(self.signs_check(values, length))
        elif family and self.is_input:
            passage.argument = self.decoded
            passage.variables.append(f"const int *{self.decoded} = {self.name};")
            passage.checks.append(f"CHECK(ARRAY_TO_CORE({family}, &{self.decoded}, {length}));")
        elif family and self.kind.name != "index":
            translation = f"ARRAY_FROM_CORE({family}, {self.name}, {length});"
            passage.results.append(f"if (!error) {translation}")
        elif self.kind.name == "contents":
            passage.results.append(f"if (!error) abi_give_contents(datatype_, {self.name});")
        return passage

    def signs_check(self, values: str, length: str) -> str:
        error = "WEFT_ERR_" + self.kind.negative
        return f"CHECK(check_signs({self.label}, {values}, {length}, {error}));"

    def wide_array(self, length: str) -> Passage:
        if not self.is_input:
            return Passage(f"(int64_t *){self.name}")
        wide = "false" if self.c_type == "int" else "true"
        checks = [self.signs_check(self.decoded, length)] if self.kind.negative else []
        return Passage(
            self.decoded, [f"weft_integers {self.decoded} = {{{self.name}, {wide}}};"], checks
        )

    def scratch(self, length: str) -> Passage:
        variables = [f"{core_type(self.parameter)}*{self.decoded} = NULL;"]
        checks = [f"{self.decoded} = scratch_take(&scratch, {length}, sizeof *{self.decoded});"]
        checks.append(f"CHECK({self.decoded} ? WEFT_SUCCESS : WEFT_ERR_NO_MEM);")
        return Passage(self.decoded, variables, checks)

    def handle_array(self, length: str) -> Passage:
        passage = self.scratch(length)
        both = f"{self.name}, {self.decoded}, {length}"
        buffers = users(self.function, self.parameter)
        if self.parameter.direction == "out":
            passage.checks.append(f"clear_objects({self.decoded}, {length});")
            passage.results.append(f"if (!error) hand_out_all({self.object_kind}, {both});")
        elif buffers:
            counts = buffers[0].related[0] + "_"
            passage.checks.append(f"CHECK(decode_block_types({self.label}, {both}, {counts}));")
        else:
            arguments = f"{self.object_kind}, {both}, {str(self.parameter.optional).lower()}"
            passage.checks.append(f"CHECK(decode_handles({self.label}, {arguments}));")
        if self.parameter.direction == "inout":
            passage.results.append(f"clear_freed_handles({self.object_kind}, {both});")
        return passage

    def status_array(self, length: str) -> Passage:
        passage = self.scratch(length)
        passage.checks[:0] = [f"CHECK(check_statuses({self.label}, {self.name}, {length}));"]
        passage.checks.insert(1, f"if ({self.name} != MPI_STATUSES_IGNORE) {{")
        requests = self.parameter.related[0] + "_" if self.parameter.related else "NULL"
        both = f"{self.name}, {self.decoded}"
        passage.checks += [f"prepare_statuses({both}, {length}, {requests});", "}"]
        filled = "outcount_" if self.function.find("outcount") else length
        wanted = self.decoded + (" && (flag_ || error)" if self.function.find("flag") else "")
        passage.results.append(f"if ({wanted}) store_statuses({both}, {filled}, error);")
        return passage
