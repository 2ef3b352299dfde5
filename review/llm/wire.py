"""What an OpenAI-compatible server answers."""

from pydantic import BaseModel

from review.llm.protocol import Reply, Token, Usage


class Listing(BaseModel):
    class Entry(BaseModel):
        id: str
        owned_by: str | None = None
        root: str | None = None  # where vLLM loaded it from
        parent: str | None = None  # an adapter's base model

    data: list[Entry] | None = None


class _TokenOdds(BaseModel):
    token: str
    logprob: float
    top_logprobs: list["_TokenOdds"] | None = None


class Logprobs(BaseModel):
    content: list[_TokenOdds] | None = None
    tokens: list[str] = []
    token_logprobs: list[float | None] = []
    top_logprobs: list[dict[str, float] | None] | None = None

    def aligned_with(self, text: str) -> list[Token]:
        """Find each token in the text. Servers' own offsets drift after a BOS token or a split character."""
        tokens, position = [], 0
        for piece, logprob, alternatives in zip(
            self.tokens, self.token_logprobs, self.top_logprobs or [], strict=False
        ):
            if "\ufffd" in piece and not text.startswith(piece, position):
                piece, logprob = piece.partition("\ufffd")[0], None
            start = position
            while not text.startswith(piece, start) and not text[start : start + 1].isascii():
                start += 1
            if piece and text.startswith(piece, start):
                if logprob is not None:
                    tokens.append(Token(start, piece, logprob, alternatives or {}))
                position = start + len(piece)
        return tokens


class Choice(BaseModel):
    class Message(BaseModel):
        content: str | None = None
        reasoning: str | None = None
        reasoning_content: str | None = None

    message: Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    logprobs: Logprobs | None = None

    @property
    def shows_thought(self) -> bool:
        message = self.message or Choice.Message()
        content = message.content or ""
        return (
            bool(message.reasoning or message.reasoning_content)
            or content.lstrip().startswith("<think")
            or "</think>" in content
        )

    def reply(self) -> Reply:
        text = (self.message.content if self.message else self.text) or ""
        first = self.logprobs.content[0] if self.logprobs and self.logprobs.content else None
        if self.shows_thought:  # the first token is then the thought's
            text, first = text.rpartition("</think>")[2].lstrip(), None
        odds = {each.token: each.logprob for each in first.top_logprobs or []} if first else {}
        # JSON can carry half of a surrogate pair, which no file or terminal can.
        return Reply(text.encode(errors="replace").decode(), self.finish_reason == "length", odds)


class Completion(BaseModel):
    class Counts(BaseModel):
        class Details(BaseModel):
            cached_tokens: int | None = None
            reasoning_tokens: int | None = None

        prompt_tokens: int = 0
        completion_tokens: int = 0
        prompt_tokens_details: Details | None = None
        completion_tokens_details: Details | None = None

    choices: list[Choice]
    model: str | None = None
    usage: Counts | None = None

    @property
    def used(self) -> Usage:
        counts = self.usage or Completion.Counts()
        cached = counts.prompt_tokens_details and counts.prompt_tokens_details.cached_tokens
        return Usage(counts.prompt_tokens, counts.completion_tokens, cached or 0)

    @property
    def was_lost_in_thought(self) -> bool:
        details = self.usage and self.usage.completion_tokens_details
        is_hidden = bool(details and details.reasoning_tokens)
        return any(
            each.finish_reason == "length" and (is_hidden or each.shows_thought) for each in self.choices
        )
