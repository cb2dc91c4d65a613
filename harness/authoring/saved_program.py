"""A file of `torch.export.save` as a case, with no Python source."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etconform.harness.authoring.case_file import drawn_like
from etconform.harness.case import Case, NamedCase
from etconform.harness.errors import BadCase

SUFFIX = ".pt2"


@dataclass(frozen=True)
class SavedProgram:
    """Like a `CaseFile`, but with no flow. Opening it may unpickle, so only a worker does."""

    path: Path
    random_inputs: int = 0

    def named_case(self) -> NamedCase:
        return NamedCase(self.path.stem, self.case, file=self.path.absolute())

    def case(self) -> Case:
        program = self._load()
        if program.example_inputs is None:
            raise BadCase(f"{self.path} holds no example inputs. Set them, and save it again")
        args, kwargs = program.example_inputs
        more = [drawn_like(args) for _ in range(self.random_inputs)]
        return Case(program, args, kwargs, more_inputs=more)

    def _load(self) -> Any:
        # A quantized program names the operators of these.
        import executorch.kernels.quantized  # noqa: F401
        import torch
        import torchao.quantization.pt2e.quantize_pt2e  # noqa: F401

        from etconform.harness.patches.private import load_pt2

        try:
            # torch reads past a wrong checksum.
            with zipfile.ZipFile(self.path) as archive:
                if damaged := archive.testzip():
                    raise zipfile.BadZipFile(f"{damaged} is damaged")
            # Unlike `torch.export.load`, this raises the cause.
            program = load_pt2(str(self.path)).exported_programs["model"]
        except OSError as error:
            raise BadCase(f"cannot read {self.path}: {error.strerror or error}") from None
        except Exception as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0].partition(". ")[0]
            raise BadCase(
                f"{self.path} is not a program that torch.export.save wrote, or it is damaged\n"
                f"torch {torch.__version__} says: {cause}"
            ) from None
        return program
