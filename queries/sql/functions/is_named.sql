-- Whether wanted means this event or region: in any letter case, with or without the provider in front, and with
-- Task/Start the same as TaskStart.
-- @arguments provider, name, wanted
lower(replace($wanted, '/', '')) IN (lower(replace($name, '/', '')), lower(replace($provider || $name, '/', '')))
