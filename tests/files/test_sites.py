import json

import numpy as np
import pytest

from spotmesh import InputError
from spotmesh.files import read_network
from spotmesh.network import Network


@pytest.fixture
def read(tmp_path):
    def read(sites, edges=None):
        (tmp_path / "sites.txt").write_text(sites, "utf-8")
        (tmp_path / "edges.txt").write_text(edges or "", "utf-8")
        return read_network(tmp_path / "sites.txt", edges and tmp_path / "edges.txt")

    return read


def feature(site, lon, lat):
    return {
        "type": "Feature",
        "properties": {"id": site},
        "geometry": {"type": "Point", "coordinates": [lon, lat]},
    }


@pytest.mark.parametrize(
    "sites",
    [
        "site,lat,lon\n001,57.138,-2.078\nNA,57.131,-2.086\n",
        "Station ID;Longitude;Latitude\n001;-2,078;57,138\nNA;-2,086;57,131\n",
        'site,lat,lon\n"=""001""",57.138,357.922\nNA,57.131,357.914\nTotal,114.269,\n',
        json.dumps({"features": [feature("001", -2.078, 57.138), feature("NA", -2.086, 57.131)]}),
    ],
)
def test_each_spelling_gives_the_same_sites(read, sites):
    network = read(sites)
    assert (network.sites, network.geographic) == (("001", "NA"), True)
    np.testing.assert_allclose(network.coordinates, [[-2.078, 57.138], [-2.086, 57.131]])


def test_a_decimal_comma_elsewhere_shows_that_points_group_thousands(read):
    assert list(read("site;x;y;population\na;0,5;0;2.455\nb;1;1;487\n").population) == [2455, 487]


def test_sites_that_share_a_name_are_told_apart(read):
    assert read("site,name\n1,Donau\n2,Donau\n3,Isar\n").names == {
        "1": "Donau (1)",
        "2": "Donau (2)",
        "3": "Isar",
    }


def test_edges_keep_their_direction_without_repeats_or_loops(read):
    network = read("site,x,y\na,0,0\nb,1,0\nc,2,0\n", "From,To,Length\nc,b,5\nc,b,5\na,a,1\nb,a,7\n")
    assert (network.edges.tolist(), list(network.lengths)) == ([[2, 1], [1, 0]], [5, 7])


@pytest.mark.parametrize("edges", ["a,b\na,b\nb,c\n", "a,b\na,b\n", "a,b,length\na,b,1\n"])
def test_an_edge_spelt_like_the_header_is_kept(read, edges):
    assert read("site\na\nb\nc\n", edges).edges[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("sites", "edges", "message"),
    [
        ("site,x,y\na,0,0\na,1,1\n", None, "line 3: the site 'a' is listed twice"),
        ("site,lat,lon\na,151.2,-33.9\n", None, "line 2: .*swapped"),
        ("site,lat\na,1\n", None, "no 'lon' column"),
        ("site,breite,laenge\na,1,2\n", None, "--column lat=NAME"),
        ("site,x,y\nAshe,0,0\nb,1,1\n", "a,b\n\nb,ashe\n", r"edges.txt, line 3: .*did you mean 'Ashe'"),
        ("site,x,y,population\na,0,0,-4\n", None, "line 2: population is '-4'"),
    ],
)
def test_mistakes_name_their_line(read, sites, edges, message):
    with pytest.raises(InputError, match=message):
        read(sites, edges)


def test_distances_hold_across_the_date_line():
    network = Network(("west", "east"), np.array([[179.5, 0.0], [-179.5, 0.0]]))
    west, east = network.xy
    far = np.array([[-170.0, 40.0], [170.0, -5.0]])
    np.testing.assert_allclose(network.to_coordinates(network.to_xy(far)), far)
    assert np.hypot(*(east - west)) == pytest.approx(111_195, abs=1)
