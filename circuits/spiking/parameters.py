"""Parameters of the spiking circuit: those of the rate circuit, and those of its neurons, which are all ours."""

from typing import Any

from pydantic import Field

from expectancy.circuits.aff_atp.parameters import AffATPParameters

MS: Any = {"unit": "ms"}
HZ: Any = {"unit": "Hz"}


class SpikingParameters(AffATPParameters):
    """Potentials are in units of the threshold."""

    tau_membrane: float = Field(50, ge=5, le=1000, json_schema_extra=MS, description="membrane time constant")
    peak_rate: float = Field(200, ge=10, le=300, json_schema_extra=HZ, description="firing that codes a value of 1")
    dopamine_baseline: float = Field(240, ge=25, le=300, json_schema_extra=HZ, description="firing at an error of 0")
    tau_dopamine: float = Field(
        0, ge=0, le=100, json_schema_extra=MS, description="clearance of dopamine; at 0 it is read once a step"
    )
    dip: float = Field(0.15, ge=0, le=1, description="an error must be this far below 0 to count as unlearning")
    membrane_noise: float = Field(0, ge=0, le=1, description="standard deviation of the potential at rest")
    gain_scatter: float = Field(0, ge=0, le=0.5, description="standard deviation of the neurons' input gains")


class RealisticParameters(SpikingParameters):
    """Four idealisations dropped at once."""

    dopamine_baseline: float = Field(30, ge=25, le=300, json_schema_extra=HZ, description="firing at an error of 0")
    tau_dopamine: float = Field(6, ge=0, le=100, json_schema_extra=MS, description="clearance of dopamine")
    membrane_noise: float = Field(0.05, ge=0, le=1, description="standard deviation of the potential at rest")
    gain_scatter: float = Field(0.1, ge=0, le=0.5, description="standard deviation of the neurons' input gains")
