"""The one format of every error that the server answers with."""

from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response

from backend.errors import NotFound, Refusal
from backend.wording import problem_in_words
from dtu_engine.errors import InputError, UnknownName


class FieldProblem(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    code: str = Field(description="A fixed word for programs, such as not_found or invalid_input.")
    message: str = Field(description="What is wrong and what to do about it.")
    fields: list[FieldProblem] = []


class ErrorBody(BaseModel):
    error: Problem


def _printable(text: object) -> str:
    return str(text).encode(errors="replace").decode()


def error_response(status: int, code: str, message: str, fields: list[FieldProblem] | None = None) -> Response:
    body = ErrorBody(error=Problem(code=code, message=_printable(message), fields=fields or []))
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(body.model_dump_json(), status, headers, "application/json")


def respond_to(error: Exception) -> Response:
    """The answer to an `InputError`, to an invalid request, or to an unknown address or method."""
    if isinstance(error.__cause__, Refusal):  # FastAPI wraps whatever is raised while it reads a body.
        error = error.__cause__
    if isinstance(error, UnknownName):
        error = NotFound(str(error))
    if isinstance(error, Refusal):
        return error_response(error.status, error.code, str(error))
    if isinstance(error, RequestValidationError):
        fields = [
            FieldProblem(
                field=_printable(".".join(map(str, found["loc"]))), message=_printable(problem_in_words(found))
            )
            for found in error.errors()[:20]
        ]
        return error_response(422, "invalid_input", " ".join(field.message for field in fields), fields)
    if isinstance(error, HTTPException):
        response = error_response(error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail)
        response.headers.update(error.headers or {})
        return response
    return error_response(422, "invalid_input", str(error))


HANDLED = (InputError, RequestValidationError, HTTPException)
