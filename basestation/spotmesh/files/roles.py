"""The names that people give to columns."""

import re

_NAMES = {
    "time": "time timestamp datetime timeutc timestamputc datetimeutc utc timelocal localtime datetimelocal "
    "createdat measuredat observedat recordedat sampletime ts epoch unixtime zeitstempel zeit "
    "date datum day t",
    "date": "date datum day dateutc datelocal",
    "clock": "time timeutc timelocal localtime timeofday endtime zeit uhrzeit",
    "received": "received receivedat arrived arrival arrivaltime",
    "site": "site siteid sitecode siteno sensorid stationid stationcode nodeid deviceid locationid sensor "
    "station node device location id region county area zip sitename stationname name",
    "name": "name sitename stationname locationname label",
    "channel": "channel parameter variable metric measurand pollutant quantity valuetype measurementtype",
    "value": "value values reading measurement result val concentration wert",
    "lat": "lat latitude latdeg gpslat",
    "lon": "lon longitude lng long londeg gpslon",
    "x": "x easting xcoord xcoordinate east",
    "y": "y northing ycoord ycoordinate north",
    "a": "a from source upstream sitea site1 node1 fromsite fromnode src start u",
    "b": "b to target downstream siteb site2 node2 tosite tonode dst end v",
    "length": "length distance lengthm",
    "cases": "cases case casecount observed events count counts",
    "controls": "controls control controlcount",
    "population": "population pop people atrisk populationatrisk",
    "expected": "expected expectedcases expectation",
    "scenario": "scenario scenarioid",
    "impact": "impact",
}
ROLES = {role: tuple(names.split()) for role, names in _NAMES.items()}
"""Each role's usual names as `simplified` gives them, the likeliest first."""


def simplified(name: str) -> str:
    """`Sensor ID` and `sensor_id` are one name, as are `Latitude (deg)` and `latitude`."""
    return re.sub(r"[(\[].*?[)\]]|[\W_]", "", name.casefold()) or name
