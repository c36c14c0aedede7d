"""The ranges and meanings of parameters that several rivals have. Each gives its own default."""

from typing import Annotated

from pydantic import Field

InverseTemperature = Annotated[float, Field(ge=0, le=50, description="inverse temperature of the softmax choice rule")]
Forgetting = Annotated[float, Field(ge=0, le=1000, description="loss of the stimulus per unit of retention")]
