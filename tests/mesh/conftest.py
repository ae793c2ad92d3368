from tests.mesh.bench import bench

__all__ = ["bench"]
