"""Gives a task's options to its factory."""

import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from inspect import Parameter, signature
from typing import Any

from majorrl_envs.errors import InputError, unknown

COUNT = "count"  # the first parameter of a batched environment's factory
CONFIGS = (["config"], ["env_config"])  # RLlib's environments take all their options as one dict


class Call:
    """A factory with its options, whose names are checked before it runs."""

    def __init__(self, factory: Callable[..., Any], options: Mapping[str, Any], task: str) -> None:
        self._factory, self._task = factory, task
        parameters = signature(factory).parameters.values()
        self._named = {
            parameter.name: parameter
            for parameter in parameters
            if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        }
        names = list(self._named)
        self.takes_count = names[:1] == [COUNT]
        self._takes_any = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters)
        if len(parameters) == 1 and names in CONFIGS and names[0] not in options:
            keeps_default = not options and self._named[names[0]].default not in (Parameter.empty, None)
            options = {} if keeps_default else {names[0]: dict(options)}
        self._options = options

        if not self._takes_any:
            for key in options:
                if key not in names:
                    raise (
                        self._unknown(key)
                        if not names
                        else unknown("key", f"env.{key}", map("env.{}".format, names))
                    )
        for name in names[self.takes_count :]:
            self.require(name)

    def lacks(self, name: str) -> bool:
        return name not in self._options and self._named[name].default is Parameter.empty

    def require(self, name: str) -> None:
        if self.lacks(name):
            raise InputError(f"{self._task} needs the option {name!r}. Add env.{name}=VALUE.")

    def __call__(self, **more: Any) -> Any:
        try:
            return self._factory(**deepcopy(dict(self._options)), **more)
        except TypeError as error:
            # A factory with **kwargs passes its options on, so only the call can tell that one is unknown.
            found = re.search(r"unexpected keyword argument '(\w+)'", str(error))
            if found and found[1] in self._options and found[1] not in self._named:
                raise self._unknown(found[1]) from None
            raise

    def offering(self, key: str, value: Any) -> Any:
        """Call with one more option, if the factory takes it."""
        if key in self._named or self._takes_any:
            try:
                return self._factory(**deepcopy(dict(self._options)) | {key: value})
            except TypeError as error:
                if f"unexpected keyword argument '{key}'" not in str(error):
                    raise
        return self()

    def _unknown(self, key: str) -> InputError:
        return InputError(f"Unknown key 'env.{key}'. {self._task} takes no such option.")
