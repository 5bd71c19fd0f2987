"""What a script says in Python and in JavaScript, side by side.

`$name` is filled in with source. A line of only `$body` or `$handler` takes a block.
Semicolons are added later. An empty phrase is a statement that the language does not need.
"""

from typing import NamedTuple


class Phrase(NamedTuple):
    python: str
    js: str
    sync: str | None = None
    """In a sync Python function, if that differs."""


PHRASES = {
    # The language itself
    "define": Phrase("$name = $value", "const $name = $value"),
    "thunk": Phrase("lambda: $value", "() => $value"),
    "equals": Phrase("$one == $other", "$one === $other"),
    "new list": Phrase("$name = []", "const $name = []"),
    "list of": Phrase("$name = [$item]", "const $name = [$item]"),
    "append": Phrase("$list.append($item)", "$list.push($item)"),
    "clear": Phrase("$list.clear()", "$list.length = 0"),
    "any": Phrase("$list", "$list.length"),
    "length": Phrase("len($list)", "$list.length"),
    "count": Phrase("$list.count($item)", "$list.filter((entry) => entry === $item).length"),
    "new counter": Phrase("$name = itertools.count(1)", "let $name = 0"),
    "next": Phrase("next($counter)", "++$counter"),
    "new counters": Phrase("$name = defaultdict(lambda: itertools.count(1))", "const $name = {}"),
    "next of": Phrase("next($counters[$key])", "($counters[$key] = ($counters[$key] ?? 0) + 1)"),
    "key of": Phrase("$parts", "[$parts]"),
    "now": Phrase("time.monotonic()", "performance.now()"),
    "nothing": Phrase("None", "undefined"),
    "tuple": Phrase("($items,)", "[$items]"),
    "either": Phrase("$yes if $test else $no", "$test ? $yes : $no"),
    "or": Phrase(" or ", " || "),
    "between": Phrase("$skip < $count <= $last", "between($first, $count, $last)"),
    "if": Phrase("if $test:\n$body", "if ($test) {\n$body\n}"),
    "raise": Phrase("raise $error", "throw $error"),
    "finally": Phrase("try:\n$body\nfinally:\n$handler", "try {\n$body\n} finally {\n$handler\n}"),
    "await": Phrase("await $work", "await $work", "$work"),
    # In the graph's functions
    "ready-made state": Phrase("MessagesState", "MessagesAnnotation"),
    "when cancelled": Phrase(
        "try:\n$body\nexcept asyncio.CancelledError:\n$handler\n    raise",
        "try {\n$body\n} catch (error) {\n  if (error !== config.signal?.reason) throw error\n"
        "$handler\n  throw error\n}",
    ),
    "state": Phrase("as_dict(state)", "state"),
    "error": Phrase("error", "failure"),
    "run number": Phrase("str($count)", "$count"),
    "send key": Phrase('$state.get("sent")', "state.sent"),
    "sleep": Phrase(
        "await asyncio.sleep($time)", "await unlessAborted(config.signal, sleep($time))"
    ),
    "block": Phrase("time.sleep($time)", "holdThread($time)"),
    "stop if aborted": Phrase("", "config.signal?.throwIfAborted()"),
    "unless aborted": Phrase("$work", "unlessAborted(config.signal, $work)"),
    "on cancellation": Phrase(
        "try:\n$body\nexcept asyncio.CancelledError:\n$handler",
        "try {\n$body\n} catch (error) {\n  if (error !== config.signal?.reason) throw error\n"
        "$handler\n}",
        "",
    ),
    "control": Phrase("runtime.control", "config.control"),
    "signal heartbeat": Phrase("runtime.heartbeat()", "config.heartbeat?.()"),
    "signal stream": Phrase("runtime.stream_writer($value)", "config.writer($value)"),
    "signal write": Phrase(
        'write_early("draft", [$value])', 'writeEarly(config, "draft", [$value])'
    ),
    "signal callback": Phrase(
        "dispatch_custom_event($value, None)", "await dispatchCustomEvent($value, null, config)"
    ),
    "signal task": Phrase(
        "await idle()", 'await task("idle", async () => null)()', "idle_sync().result()"
    ),
    "subgraph": Phrase(
        "$graph.ainvoke($input)", "$graph.invoke($input, config)", "$graph.invoke($input)"
    ),
    "alive": Phrase("not saver.dead", "!saver.dead"),
    "alive and": Phrase("not saver.dead and $test", "!saver.dead && $test"),
    "log": Phrase('$state.get("log", [])', "($state.log ?? [])"),
    "list tools": Phrase("tools = $tools", ""),
    "call tools": Phrase(
        'ToolNode(tools).ainvoke({"messages": [calling(tools)]})',
        "useTools($tools, config)",
        'ToolNode(tools).invoke({"messages": [calling(tools)]})',
    ),
    "future": Phrase("future", "promise"),
    "result of": Phrase("$future", "$future", "$future.result()"),
    "each future": Phrase(
        "for future in $futures:\n$body", "for (const promise of started($futures)) {\n$body\n}"
    ),
    "catch": Phrase(
        "try:\n$body\nexcept GraphBubbleUp:\n    raise\nexcept Exception:\n    pass",
        "try {\n$body\n} catch (error) {\n"
        "  if (isGraphBubbleUp(error) || error === config.signal?.reason) throw error\n}",
    ),
    "log of": Phrase('($value).get("log")', "($value).log"),
    "longer log": Phrase('{"log": [*state["log"], $token]}', "{ log: [...state.log, $token] }"),
    "tuple message": Phrase('("user", $content)', '["user", $content]'),
    "tool message": Phrase(
        "ToolMessage($content, tool_call_id=$id)",
        "new ToolMessage({ content: $content, tool_call_id: $id })",
    ),
    # Errors. A scenario names Python's HTTP clients; JS has those of fetch, Axios and OpenAI's SDK.
    "Exception": Phrase("Exception($text)", "new Error($text)"),
    "AppError": Phrase("AppError($text)", "new AppError($text)"),
    "detailed AppError": Phrase("AppError($text, detail=$detail)", "new AppError($text)"),
    "AbortError": Phrase("AbortError($text)", 'new DOMException($text, "AbortError")'),
    "cancelled": Phrase("asyncio.CancelledError($text)", 'new DOMException($text, "AbortError")'),
    "httpx http": Phrase(
        "httpx.HTTPStatusError($text, request=REQUEST, "
        "response=httpx.Response($status, request=REQUEST))",
        "Object.assign(new HTTPError($text), { response: { status: $status } })",
    ),
    "httpx dropped": Phrase(
        "httpx.RemoteProtocolError($text)",
        'new TypeError($text, { cause: new SocketError("other side closed") })',
    ),
    "httpx timed-out": Phrase(
        "httpx.ReadTimeout($text)", 'new DOMException($text, "TimeoutError")'
    ),
    "requests http": Phrase(
        "requests.HTTPError($text, response=having(requests.Response(), status_code=$status))",
        'Object.assign(new AxiosError($text), { code: "ERR_BAD_$side", status: $status, '
        "response: { status: $status } })",
    ),
    "requests dropped": Phrase(
        "requests.ConnectionError($text)",
        'Object.assign(new AxiosError($text), { code: "ECONNRESET" })',
    ),
    "requests timed-out": Phrase(
        "requests.ReadTimeout($text)",
        'Object.assign(new AxiosError($text), { code: "ECONNABORTED" })',
    ),
    "openai http": Phrase(
        "openai.$name($text, response=httpx.Response($status, request=REQUEST), body=$body)",
        "Object.assign(new $name($text), { status: $status, code: $code, error: { code: $code } })",
    ),
    "openai dropped": Phrase(
        "openai.APIConnectionError(message=$text, request=REQUEST)",
        'new APIConnectionError($text, { cause: new TypeError("fetch failed") })',
    ),
    "openai timed-out": Phrase(
        "having(openai.APITimeoutError(REQUEST), args=($text,))",
        "new APIConnectionTimeoutError($text)",
    ),
    "other status": Phrase("APIStatusError", "APIError"),
    "object": Phrase("SimpleNamespace($name=$value)", "{ $name: $value }"),
    "having": Phrase("having", "Object.assign"),
    "cause": Phrase("__cause__", "cause"),
    # In the builder
    "builder": Phrase("builder", "${graph}Builder"),
    "destinations": Phrase("destinations", "ends"),
    "predicate": Phrase("lambda error: $value", "(error) => $value"),
    "noted": Phrase("$list.append(error) or $value", "$list.push(error) && $value"),
    "retry on app-class": Phrase("AppError", "(error) => error instanceof AppError"),
    "retry on app-error": Phrase("isinstance(error, AppError)", "error instanceof AppError"),
    "retry on always": Phrase("True", "true"),
    "retry on never": Phrase("False", "false"),
    "retry on throws": Phrase("broken_predicate()", "brokenPredicate()"),
    # In the client
    "wait": Phrase("await asyncio.sleep($time)", "await sleep($time)", "time.sleep($time)"),
    # LangGraph JS 1.4 leaves answers by id in the caller's config, where the next call finds them.
    "own config": Phrase("config", "structuredClone(config)"),
    "made run-id": Phrase("uuid.uuid4()", "crypto.randomUUID()"),
    "made context": Phrase('{"secret": "context $number"}', '{ secret: "context $number" }'),
    "new controller": Phrase("", "controller = new AbortController()"),
    "fault abort": Phrase("run.get_loop().call_soon_threadsafe(run.cancel)", "controller.abort()"),
    "fault crash": Phrase("saver.crash()", "saver.crash()"),
    "fault drain": Phrase("control.request_drain($reason)", "control.requestDrain($reason)"),
    "fault store-error": Phrase("saver.fail_writes(1)", "saver.failWrites(1)"),
    "fault store-outage": Phrase('saver.fail_writes(float("inf"))', "saver.failWrites(Infinity)"),
    "let the engine save": Phrase("", "await sleep(0)"),
    "after abort": Phrase("", ""),
    "after crash": Phrase("saver.dead = False", "saver.dead = false"),
    "after drain": Phrase("", ""),
    "after store-error": Phrase("saver.fail_writes(0)", "saver.failWrites(0)"),
    "after store-outage": Phrase("saver.fail_writes(0)", "saver.failWrites(0)"),
    "later": Phrase(
        "asyncio.get_running_loop().call_later($time, $function)",
        "setTimeout($function, $time)",
        "threading.Timer($time, $function).start()",
    ),
    "after writes": Phrase("saver.plan($n, $function)", "saver.plan($n, $function)"),
    "is paused": Phrase('result.get("__interrupt__")', "result.__interrupt__?.length"),
    "raised": Phrase('result.get("error")', "result.error"),
    "interrupts": Phrase('result.get("__interrupt__", [])', "(result.__interrupt__ ?? [])"),
    "first of": Phrase(
        "sorted($interrupts, key=lambda it: it.value)[:1]",
        "inOrder(result.__interrupt__ ?? []).slice(0, 1)",
    ),
    "last of": Phrase(
        "sorted($interrupts, key=lambda it: it.value)[-1:]",
        "inOrder(result.__interrupt__ ?? []).slice(-1)",
    ),
    "answers": Phrase(
        "{it.id: $start + it.value for it in $interrupts}",
        "Object.fromEntries($interrupts.map((it) => [it.id, $start + it.value]))",
    ),
    "answers in turn": Phrase(
        "{it.id: $values[n % $n] for n, it in enumerate($interrupts)}",
        "Object.fromEntries($interrupts.map((it, n) => [it.id, $values[n % $n]]))",
    ),
    # What is observed
    "assert": Phrase('assert $test, "bug"', "assert.ok($test)"),
    "assert differs": Phrase(
        'assert $observed != $value, "bug"', "assert.notDeepEqual($observed, $value)"
    ),
    "lacks": Phrase("$item not in $list", "!$list.includes($item)"),
    "outcome paused": Phrase(
        'bool(result.get("__interrupt__"))', "result.__interrupt__?.length > 0"
    ),
    "outcome drained": Phrase(
        'isinstance(result.get("error"), GraphDrained)', 'result.error?.name === "GraphDrained"'
    ),
    "outcome aborted": Phrase('"error" in result', '"error" in result'),
    "outcome crashed": Phrase('"error" in result', '"error" in result'),
    "outcome stuck": Phrase('isinstance(result.get("error"), TimeoutError)', '"hung" in result'),
    "error says": Phrase(
        '$words in str(result.get("error"))', "String(result.error).includes($words)"
    ),
    "key": Phrase('$state.get("$key")', "$state.$key"),
    "or nothing": Phrase("$value or None", "orNull($value)"),
    "messages": Phrase(
        '[message.content for message in $state.get("messages", [])]',
        "$state.messages?.map((message) => message.content)",
    ),
    "error class": Phrase("type($error).__name__", "classOf($error)"),
    "error constructor": Phrase(
        "type($error).__name__", "$error instanceof Error ? $error.constructor.name : typeof $error"
    ),
    "error origin": Phrase("origin_of($error)", "originOf($error)"),
    "error cause": Phrase("cause_of($error)", "classOf($error?.cause)"),
    "error elapsed": Phrase("elapsed_fits($error)", "elapsedFits($error)"),
    "error limit": Phrase(
        'round(1000 * (getattr($error, "$name", None) or 0))', "Math.round($error?.$name ?? 0)"
    ),
    "error field": Phrase('getattr($error, "$name", None) or None', "$error?.$name || null"),
    "info": Phrase("runtime.execution_info.$name", "config.executionInfo?.$name"),
    "is set": Phrase("bool($value)", "Boolean($value)"),
    "claim step": Phrase(
        'get_config()["metadata"]["langgraph_step"]', "config.metadata.langgraph_step"
    ),
    "claim context": Phrase('(runtime.context or {}).get("secret")', "config.context?.secret"),
    "at run": Phrase(
        "starts.append(time.monotonic())\nif len(starts) == $nth:\n    $note",
        "if (starts.push(performance.now()) === $nth) $note",
    ),
    "saved state": Phrase("graph.get_state(config)", "(await graph.getState(config))"),
    "read_state": Phrase(
        "read_state(config, lambda saved: $value)", "await readState(config, (saved) => $value)"
    ),
    "values": Phrase("$state.values", "$state.values"),
    "values if any": Phrase("($state.values or {})", "($state.values ?? {})"),
    "note wait": Phrase("starts[-1] - starts[-2] > $time", "starts.at(-1) - starts.at(-2) > $time"),
    "note start": Phrase("time.monotonic() - began > $time", "performance.now() - began > $time"),
    "note drain": Phrase(
        "runtime.control and runtime.control.drain_reason", "config.control?.drainReason"
    ),
    "note next": Phrase("bool($state.next)", "$state.next.length > 0"),
    "note open": Phrase(
        "sorted({it.id: it.value for it in $state.interrupts}.values())",
        # A task that has finished still lists the interrupts that it once raised.
        "questions($state.tasks.flatMap((it) => (it.result ? [] : it.interrupts)))",
    ),
    "note reason": Phrase('getattr(result.get("error"), "reason", None)', "result.error?.reason"),
    "note asks": Phrase(
        "any(it.value == $detail for it in $interrupts)",
        "$interrupts.some((it) => it.value === $detail)",
    ),
    "note interrupts": Phrase(
        "sorted({it.id: it.value for it in $interrupts}.values())",
        "questions(result.__interrupt__ ?? [])",
    ),
    "note chunks": Phrase(
        "[chunk for mode, chunk in chunks if mode == $detail]", "chunks[$detail] ?? []"
    ),
    "note end": Phrase("ended - began > $time", "ended - began > $time"),
    "note stored": Phrase(
        "any(repr($detail) in data for data in saver.stored)",
        "saver.stored.some((data) => data.includes(JSON.stringify($detail)))",
    ),
    "note late": Phrase("saver.last_write > ended", "saver.lastWrite > ended"),
}
