"""A member in a process of its own, which runs the code that a test sends it."""

import ast
import asyncio
import inspect
import json
import os
import select
import subprocess
import sys
import textwrap
import time

import peis


class Puppet:
    def __init__(self, lab, name, prefix=(), environment=None):
        self._answers, write_end = os.pipe()
        command = [*prefix, sys.executable, __file__, name, str(write_end)]
        self.process = lab.start(*command, stdin=subprocess.PIPE, pass_fds=[write_end], env=environment, bufsize=0)
        os.close(write_end)
        lab.cleanups.callback(os.close, self._answers)
        lab.cleanups.callback(self.process.stdin.close)

    def do(self, code, patience=30):
        """Run statements, which may await, and return the last one's value."""
        self.process.stdin.write(json.dumps(textwrap.dedent(code)).encode() + b"\n")
        answer = b""
        while not answer.endswith(b"\n"):
            assert select.select([self._answers], [], [], patience)[0], f"no answer to: {code}"
            answer += (chunk := os.read(self._answers, 1 << 16))
            assert chunk, self.process.output()
        return json.loads(answer)


async def obey(name, answers):
    orders = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(orders), sys.stdin)
    async with peis.join(name) as me:
        tasks = []

        def spawn(coroutine):
            tasks.append(asyncio.create_task(coroutine))

        async def follow(pattern):
            """Return a list that grows with each update."""
            seen, updates = [], await me.subscribe(pattern).__aenter__()

            async def read():
                async for t in updates:
                    seen.append(t)

            spawn(read())
            return seen

        async def until(condition):
            while not condition():
                await asyncio.sleep(0.005)

        def state(seen):
            return {address: t.value for address, t in {t.address: t for t in seen}.items() if t.is_state}

        scope = {"asyncio": asyncio, "time": time, "peis": peis, **locals()}
        async for line in orders:
            tree = ast.parse(json.loads(line))
            if isinstance(last := tree.body[-1], ast.Expr):
                tree.body[-1] = ast.Assign([ast.Name("_", ast.Store())], last.value)
            code = compile(ast.fix_missing_locations(tree), "<test>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if inspect.iscoroutine(running := eval(code, scope)):
                await running
            print(json.dumps(scope.pop("_", None), default=str), file=answers, flush=True)


if __name__ == "__main__":
    asyncio.run(obey(sys.argv[1], open(int(sys.argv[2]), "w")))  # noqa: SIM115
