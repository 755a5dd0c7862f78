"""Commands whose advice is another command, which must carry on the options that the user typed."""

from typing import Any

from labelwise.cli.help import Command
from labelwise.runtime.command_line import CommandLine, typed_as


class AdvisingCommand(Command):
    def invoke(self, ctx: Any) -> Any:
        given = {
            name: value for name, value in ctx.params.items() if ctx.get_parameter_source(name).name == "COMMANDLINE"
        }
        files = [given.pop(parameter.name) for parameter in self.params if parameter.param_type_name == "argument"]
        with typed_as(CommandLine(ctx.info_name, tuple(files), given)):
            return super().invoke(ctx)
