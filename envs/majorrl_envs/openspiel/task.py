"""OpenSpiel's games by name."""

from typing import Any, ClassVar

from majorrl_envs.benchmark import Benchmark, require
from majorrl_envs.contract import BatchedEnv
from majorrl_envs.errors import InputError, unknown
from majorrl_envs.game import Game, Outline
from majorrl_envs.spec import Agent, Part, Spec


class OpenSpiel(Benchmark):
    summary: ClassVar[str] = "OpenSpiel's two-player zero-sum games, for `majorrl league`."
    example: ClassVar[str] = "kuhn_poker"

    parameters: dict[str, bool | int | float | str] = {}  # noqa: RUF012 - pydantic copies it

    def load(self) -> Any:
        """Simultaneous moves become turns, in which the second player does not see the first's."""
        require("pyspiel", "pip install '.[openspiel]'")
        import pyspiel

        kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
        if self.scenario not in kinds:
            raise unknown("OpenSpiel game", self.scenario, kinds)
        known = kinds[self.scenario].parameter_specification
        for name in self.parameters.keys() - known.keys():
            raise unknown("parameter", name, known)
        try:
            game = pyspiel.load_game_as_turn_based(self.scenario, self.parameters)
        except pyspiel.SpielError as error:
            raise InputError(f"OpenSpiel cannot load {self.scenario}: {str(error).splitlines()[0]}") from None
        kind = game.get_type()
        if game.num_players() != 2 or kind.utility.name not in ("ZERO_SUM", "CONSTANT_SUM"):
            raise InputError(f"A league needs a zero-sum game of two players, which {self.scenario} is not.")
        if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
            raise InputError(f"OpenSpiel gives no tensor of what {self.scenario}'s players see.")
        return game

    def outline(self) -> Outline:
        game = self.load()
        from majorrl_envs.openspiel.exact import is_small
        from majorrl_envs.openspiel.game import tensor_size

        agents = tuple(Agent(f"player_{seat}", (game.num_distinct_actions(),)) for seat in range(2))
        return Outline(
            Spec(agents, {"vector": Part((tensor_size(game),), "float32")}), solvable=is_small(game)
        )

    def build_game(self, count: int) -> Game:
        from majorrl_envs.openspiel.game import OpenSpielGame

        return OpenSpielGame(self.load(), count)

    def spec(self) -> Spec:
        raise self._no_team()

    def build(self, count: int) -> BatchedEnv:
        raise self._no_team()

    def _no_team(self) -> InputError:
        return InputError(f"This is a game, with no team. Use: majorrl league openspiel/{self.scenario}")
