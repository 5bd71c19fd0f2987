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
    "first assignment": Phrase("$name = $value", "let $name = $value"),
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
    "state": Phrase("as_dict(state)", "state"),
    "error": Phrase("error", "failure"),
    "run number": Phrase("str($count)", "$count"),
    "send key": Phrase('$state.get("sent")', "state.sent"),
    "sleep": Phrase("await asyncio.sleep($time)", "await sleep($time, config.signal)"),
    "block": Phrase("time.sleep($time)", "holdThread($time)"),
    "hang": Phrase(
        "await asyncio.Event().wait()  # Forever.", "await sleep(2 * PATIENCE, config.signal)"
    ),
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
        '$graph.ainvoke({"log": []})',
        "$graph.invoke({ log: [] }, config)",
        '$graph.invoke({"log": []})',
    ),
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
    "AppError": Phrase("AppError($text, detail=$detail)", "new AppError($text)"),
    "AbortError": Phrase("AbortError($text)", 'new DOMException($text, "AbortError")'),
    "cancelled": Phrase("asyncio.CancelledError($text)", 'new DOMException($text, "AbortError")'),
    "httpx http": Phrase(
        "httpx.HTTPStatusError($text, request=REQUEST, "
        "response=httpx.Response($status, request=REQUEST))",
        "having(new HTTPError($text), { response: { status: $status } })",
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
        'having(new AxiosError($text), { code: "ERR_BAD_$side", status: $status, '
        "response: { status: $status } })",
    ),
    "requests dropped": Phrase(
        "requests.ConnectionError($text)", 'having(new AxiosError($text), { code: "ECONNRESET" })'
    ),
    "requests timed-out": Phrase(
        "requests.ReadTimeout($text)", 'having(new AxiosError($text), { code: "ECONNABORTED" })'
    ),
    "openai http": Phrase(
        "openai.$name($text, response=httpx.Response($status, request=REQUEST), body=$body)",
        "having(new $name($text), { status: $status, code: $code, error: { code: $code } })",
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
    "cause": Phrase("__cause__", "cause"),
    # In the builder
    "builder": Phrase("builder", "${graph}_builder"),
    "destinations": Phrase("destinations", "ends"),
    "predicate": Phrase("lambda error: $value", "(error) => $value"),
    "retry on app-class": Phrase("AppError", "(error) => error instanceof AppError"),
    "retry on app-error": Phrase("isinstance(error, AppError)", "error instanceof AppError"),
    "retry on always": Phrase("True", "true"),
    "retry on never": Phrase("False", "false"),
    "retry on throws": Phrase("broken_predicate()", "brokenPredicate()"),
    # In the client
    "call": Phrase("await call($work)", "await call(() => $work)", "call(lambda: $work)"),
    "wait": Phrase("await asyncio.sleep($time)", "await sleep($time)", "time.sleep($time)"),
    "saved at": Phrase(
        "graph.get_state(config).created_at", "(await graph.getState(config)).createdAt"
    ),
    "is as before": Phrase("$value == before", "$value === before"),
    # LangGraph JS 1.4 leaves answers by id in the caller's config, where the next call finds them.
    "own config": Phrase("config", "structuredClone(config)"),
    "made run-id": Phrase("uuid.uuid4()", "crypto.randomUUID()"),
    "made context": Phrase('{"secret": "context $number"}', '{ secret: "context $number" }'),
    "aborter": Phrase("", "new AbortController()"),
    "fault abort": Phrase("abort", "() => aborter.abort()"),
    "fault crash": Phrase("crash", "crash"),
    "fault drain": Phrase(
        "lambda: control.request_drain($reason)", "() => control.requestDrain($reason)"
    ),
    "fault store-error": Phrase("lambda: fail_writes(1)", "() => (now.failures = 1)"),
    "fault store-outage": Phrase(
        'lambda: fail_writes(float("inf"))', "() => (now.failures = Infinity)"
    ),
    "last answers": Phrase(
        "Command(resume=dict(answered)) if answered else None",
        "now.answered ? new Command({ resume: now.answered }) : null",
    ),
    "answer all": Phrase("now.asked", "now.asked"),
    "answer first": Phrase("now.asked[:1]", "now.asked.slice(0, 1)"),
    "answer last": Phrase("now.asked[-1:]", "now.asked.slice(-1)"),
    "answer none": Phrase("now.asked[:0]", "now.asked.slice(0, 0)"),
    # What notes record
    "key": Phrase("$state.get($key) or None", "orNull($state[$key])"),
    "messages": Phrase(
        '[message.content for message in $state.get("messages", [])] or None',
        'orNull($state["messages"]?.map((message) => message.content))',
    ),
    "error class": Phrase("type($error).__name__", "classOf($error)"),
    "error origin": Phrase("origin_of($error)", "originOf($error)"),
    "error cause": Phrase("cause_of($error)", "$error.cause ? classOf($error.cause) : null"),
    "error elapsed": Phrase("elapsed_fits($error)", "elapsedFits($error)"),
    "error limit": Phrase(
        'round(1000 * (getattr($error, "$name", None) or 0))', "Math.round($error.$name ?? 0)"
    ),
    "error field": Phrase('getattr($error, "$name", None) or None', "$error.$name || null"),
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
    "read_state": Phrase(
        "read_state(config, lambda saved: $value)", "await readState(config, (saved) => $value)"
    ),
    "values if any": Phrase("(saved.values or {})", "(saved.values ?? {})"),
    "note wait": Phrase("starts[-1] - starts[-2] > $time", "starts.at(-1) - starts.at(-2) > $time"),
    "note start": Phrase(
        "time.monotonic() - now.began > $time", "performance.now() - now.began > $time"
    ),
    "note drain": Phrase(
        "runtime.control and runtime.control.drain_reason", "config.control?.drainReason"
    ),
    "note next": Phrase("bool(saved.next)", "saved.next.length > 0"),
    "note open": Phrase(
        "sorted(each.value for each in saved.interrupts)",
        "inOrder(saved.tasks.flatMap((each) => each.interrupts)).map((each) => each.value)",
    ),
    "note outcome": Phrase("now.outcome", "now.outcome"),
    "note error": Phrase("now.error and ($value)", "now.error && ($value)"),
    "note reason": Phrase('getattr(now.error, "reason", None)', "now.error?.reason"),
    "note interrupts": Phrase(
        "[each.value for each in now.asked]", "now.asked.map((each) => each.value)"
    ),
    "note chunks": Phrase(
        "[chunk for mode, chunk in chunks if mode == $detail]", "now.chunks[$detail] ?? []"
    ),
    "note end": Phrase("now.took > $time", "now.took > $time"),
    "note stored": Phrase("was_stored($detail)", "wasStored($detail)"),
    "note late": Phrase(
        "now.last_write > now.began + now.took", "now.lastWrite > now.began + now.took"
    ),
}
