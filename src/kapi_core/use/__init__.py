"""Using a trained model: finding it, predicting, sampling and exporting. Internal."""
